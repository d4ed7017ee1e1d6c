"""The configuration in force and its history."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals.access.limits import in_words as amounts_in_words
from approvals.config import active as versions
from approvals.config.active import active
from approvals.config.definitions import Change, changes_between
from approvals.config.lint import lint
from approvals.config.named_agents import agent_warnings
from approvals.config.resolved import Rule
from approvals.models import ConfigVersion, Role
from approvals.models.proposals import ConfigDraft, ConfigProposal
from approvals.policy.withholding import withheld_among
from approvals.values.durations import in_words
from console.access import person, roles
from console.paging import page_of

_CONFIRMATIONS = {"amount": "retype the amount", "second_factor": "second factor"}


@dataclass(frozen=True)
class Line:
    change: str
    old_number: int | None
    new_number: int | None
    text: str


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    config = active()
    context = {
        "config": config,
        "advice": [*agent_warnings(config), *lint(config)],
        "rules": [(rule, _conditions(rule), _demands(rule)) for rule in config.rules],
        "budgets": [
            (budget, budget.max and amounts_in_words(budget.max), in_words(budget.window))
            for budget in config.budgets
        ],
        "role_limits": [
            (role, amounts_in_words(limits.per_action), amounts_in_words(limits.per_day))
            for role, limits in config.approver_limits.items()
        ],
        "tools": [
            (tool, sorted(set(tool.routes.values()))) for _, tool in sorted(config.tools.items())
        ],
        "withheld": withheld_among(config.tools.values()),
        "has_draft": ConfigDraft.objects.filter(author=person(request)).exists(),
        "waiting": ConfigProposal.objects.waiting()
        .select_related("proposed_by")
        .defer("text", "definitions")
        .order_by("id"),
        "page": page_of(
            ConfigVersion.objects.defer("source", "stored"), request, ["-number"], size=10
        ),
    }
    return render(request, "manage/configuration.html", context)


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def version(request: HttpRequest, number: int) -> HttpResponse:
    shown = get_object_or_404(ConfigVersion, number=number)
    earlier = ConfigVersion.objects.filter(number__lt=number).order_by("number").last()
    context = {
        "version": shown,
        "earlier": earlier,
        "proposal": ConfigProposal.objects.filter(version=shown).only("reason").first(),
        "hunks": changes(earlier.source, shown.source) if earlier else [],
        "redefined": _redefined(earlier.number, number) if earlier else [],
        "is_active": not ConfigVersion.objects.filter(number__gt=number).exists(),
    }
    return render(request, "manage/version.html", context)


def _redefined(earlier: int, number: int) -> list[tuple[Change, list[list[Line]]]]:
    found = changes_between(versions.version(earlier), versions.version(number))
    return [(change, changes(*change.texts)) for change in found]


def changes(before: str, after: str) -> list[list[Line]]:
    """Runs of changed lines, each with three lines of context."""
    old, new = _lines(before), _lines(after)
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(3):
        lines: list[Line] = []
        for tag, old_from, old_to, new_from, new_to in group:
            olds, news = range(old_from, old_to), range(new_from, new_to)
            if tag == "equal":
                lines += [Line("", i + 1, j + 1, old[i]) for i, j in zip(olds, news, strict=True)]
            else:
                lines += [Line("removed", i + 1, None, old[i]) for i in olds]
                lines += [Line("added", None, j + 1, new[j]) for j in news]
        hunks.append(lines)
    return hunks


def _lines(text: str) -> list[str]:
    """As TOML has them. After any other line separator, a comment would look as if it had ended."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _conditions(rule: Rule) -> str:
    parts = [
        ", ".join(rule.tools) if rule.tools else "Any write",
        rule.agents and f"by {', '.join(rule.agents)}",
        rule.over and f"over {amounts_in_words(rule.over)}",
    ]
    return " ".join(str(part) for part in parts if part)


def _demands(rule: Rule) -> list[str]:
    demands = [
        rule.deny and f"denied: “{rule.deny}”",
        rule.approvals and f"{rule.approvals} approval{'s' if rule.approvals > 1 else ''}",
        rule.role and f"{rule.role} role",
        rule.teams and f"one approver from each of {', '.join(rule.teams)}",
        rule.queue and f"queue “{rule.queue}”",
        rule.require_evidence and "evidence required",
        *(_CONFIRMATIONS[step] for step in rule.confirm),
        rule.hold and f"held {in_words(rule.hold)} after approval",
        rule.escalate_after and f"escalates after {in_words(rule.escalate_after)}",
        rule.expires_after and f"expires after {in_words(rule.expires_after)}",
        rule.bulk is not None and f"{'' if rule.bulk else 'no '}bulk approval",
    ]
    return [str(demand) for demand in demands if demand]
