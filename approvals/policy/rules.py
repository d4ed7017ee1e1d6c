"""Every matching rule applies, and the strictest result wins."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from approvals.config.expressions import NotEvaluable, holds
from approvals.config.resolved import Config, Rule
from approvals.models import Action
from approvals.policy.checks import WARNING_CODES, Check, as_warnings, failed, not_checkable, passed
from approvals.tools.definition import Tool
from approvals.values.redaction import redact_text
from approvals.values.states import Effect

DEFAULT_EXPIRY = timedelta(days=7)


@dataclass(frozen=True)
class Subject:
    """A write as rules see it."""

    tool: str
    irreversible: bool
    agent: str
    customer: str
    arguments: dict[str, Any]
    facts: dict[str, Any]
    warnings: list[str]
    has_evidence: bool
    currency: str
    # Its amount plus the target's other open and recently paid ones, so splitting does not help.
    total: int | None
    now: datetime
    thread: str = ""
    # Thresholds see it too, if it is more than `total`. Checks are about the one write.
    batch_total: int = 0


@dataclass(frozen=True)
class Denial:
    code: str
    message: str
    rule: str = ""


@dataclass(frozen=True)
class Requirements:
    """What the matching rules ask of a write, taken together."""

    # [{name, version, error?}]
    rules: list[dict[str, Any]]
    checks: list[Check]
    denial: Denial | None
    approvals: int
    roles: list[str]
    teams: list[str]
    confirm: list[str]
    bulk: bool
    forbids_bulk: bool
    queue: str
    hold: timedelta | None
    expires_after: timedelta | None
    escalate_after: timedelta | None


def subject_for(
    action: Action, tool: Tool, warnings: Iterable[dict[str, str]], total: int | None, now: datetime
) -> Subject:
    return Subject(
        tool=action.tool,
        irreversible=action.irreversible or tool.effect == Effect.IRREVERSIBLE,
        agent=action.agent_id,
        customer=action.customer_id or "",
        arguments=action.arguments,
        facts=action.facts,
        warnings=[warning["code"] for warning in warnings],
        # An undo is a person's request, and has no case to hold evidence.
        has_evidence=bool(action.case.get("evidence") or action.undo_of_id),
        currency=action.currency,
        total=total,
        now=now,
        thread=action.thread,
        batch_total=action.batch_total or 0,
    )


def evaluate(config: Config, subject: Subject) -> Requirements:
    # Checks go first and hear nothing of each other, so that other rules can hear of them.
    codes = [code for code in subject.warnings if code not in WARNING_CODES.values()]
    unchecked = replace(subject, warnings=codes)
    checks = [_check(r, unchecked) for r in config.rules if r.warn and _concerns(r, subject)]
    flags = [warning["code"] for warning in as_warnings(checks)]
    total = None if subject.total is None else max(subject.total, subject.batch_total)
    subject = replace(subject, warnings=[*codes, *flags], total=total)

    matched: list[Rule] = []
    sure: list[Rule] = []
    applied: list[dict[str, Any]] = []
    for rule in config.rules:
        if rule.is_only_a_check:
            continue
        entry: dict[str, Any] = {"name": rule.name, "version": config.number}
        try:
            if not _matches(rule, unchecked if rule.warn else subject):
                continue
            sure.append(rule)
        except NotEvaluable as error:
            # It counts as matched, but only where that is the stricter reading.
            entry["error"] = redact_text(str(error))[:200]
        matched.append(rule)
        applied.append(entry)

    roles = sorted({rule.role for rule in matched if rule.role})
    teams = sorted({team for rule in matched for team in rule.teams})
    confirm = sorted({step for rule in matched for step in rule.confirm})
    needs_a_person = subject.irreversible or bool(roles or confirm or flags)
    forbids_bulk = any(rule.bulk is False for rule in matched)
    # Of several queues, a confined one, then that of the rule which asks for most approvers.
    queued = sorted(
        (rule for rule in matched if rule.queue),
        key=lambda r: (not config.teams_of(r.queue or ""), -max(r.approvals or 0, len(r.teams))),
    )
    return Requirements(
        rules=applied,
        checks=checks,
        denial=_denial(matched, applied, subject),
        approvals=max([int(needs_a_person), len(teams), *(r.approvals or 0 for r in matched)]),
        roles=list(roles),
        teams=teams,
        confirm=list(confirm),
        bulk=any(rule.bulk for rule in sure) and not confirm and not forbids_bulk,
        forbids_bulk=forbids_bulk,
        queue=(queued[0].queue or "") if queued else "",
        hold=max((rule.hold for rule in matched if rule.hold), default=None),
        expires_after=_least(
            rule.expires_after
            for rule in matched
            if rule in sure or (rule.expires_after or DEFAULT_EXPIRY) < DEFAULT_EXPIRY
        ),
        escalate_after=_least(rule.escalate_after for rule in matched),
    )


def _check(rule: Rule, subject: Subject) -> Check:
    try:
        return failed(rule.name, rule.warn or "") if _matches(rule, subject) else passed(rule.name)
    except NotEvaluable as error:
        return not_checkable(rule.name, str(error))


def _concerns(rule: Rule, subject: Subject) -> bool:
    """Whether the rule is about such writes at all."""
    return (
        (rule.tools is None or subject.tool in rule.tools)
        and (rule.agents is None or subject.agent in rule.agents)
        and (rule.over is None or subject.total is not None)
    )


def _matches(rule: Rule, subject: Subject) -> bool:
    if not _concerns(rule, subject):
        return False
    # A currency that is not listed counts as over.
    if rule.over is not None and (subject.total or 0) <= rule.over.get(subject.currency, -1):
        return False
    return rule.when is None or holds(
        rule.when,
        {
            "tool": subject.tool,
            "agent": subject.agent,
            "customer": subject.customer,
            "arguments": subject.arguments,
            "facts": subject.facts,
            "warnings": subject.warnings,
            "total": subject.total or 0,
            "now": subject.now,
            "thread": subject.thread,
        },
    )


def _denial(matched: list[Rule], applied: list[dict[str, Any]], subject: Subject) -> Denial | None:
    """A rule's own reason is given only if it surely matched, so such a rule goes first."""
    errors = {entry["name"]: entry.get("error") for entry in applied}
    in_order = sorted(matched, key=lambda rule: (bool(errors[rule.name]), not rule.deny))
    for rule in in_order:
        named, error = f"rule “{rule.name}”", errors[rule.name]
        if rule.deny and error:
            message = (
                f"Refused, because the {named} could not be evaluated: {error.rstrip('.')}. "
                "It may not apply to this write. Hand the case to a person."
            )
            return Denial("denied_by_policy", message, rule.name)
        if rule.deny:
            return Denial("denied_by_policy", f"Denied by the {named}: {rule.deny}", rule.name)
        if rule.require_evidence and not subject.has_evidence:
            doubt = f"could not be evaluated ({error.rstrip('.')}), so it " if error else ""
            message = f"The {named} {doubt}requires evidence: add a link to case.evidence."
            return Denial("evidence_required", message, rule.name)
    return None


def _least(lengths: Iterable[timedelta | None]) -> timedelta | None:
    return min((length for length in lengths if length), default=None)
