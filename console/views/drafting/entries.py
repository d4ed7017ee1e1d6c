"""The forms for a rule, a check, a budget and a role's limits. Each is checked as it is typed."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.config import editing
from approvals.config.loading import ConfigError
from approvals.config.resolved import Budget, Config, Rule
from approvals.config.tables import RoleLimits
from approvals.drafting import checking, drafts
from approvals.models.people import DECIDING_ROLES
from approvals.models.proposals import ConfigDraft
from approvals.policy.visibility import actions_for
from approvals.values.errors import Conflict
from console.access import is_htmx, person
from console.views.drafting import lately, wording
from console.views.drafting.entry_forms import BudgetForm, CheckForm, EntryForm, LimitForm, RuleForm
from console.views.drafting.opening import as_seen, config_of, for_admins, problems_of, seen

Place = tuple[str, str | int]
Entry = Rule | Budget | RoleLimits

_PROBLEM = re.compile(r"(?:rules|budgets|approver_limits)(?:\[\d+\]|\.\w+)\.(\w+)\S*: (.*)")
form_page = require_http_methods(["GET", "HEAD", "POST"])


@for_admins
@form_page
def rule(request: HttpRequest, position: int | None = None) -> HttpResponse:
    return _edit(request, RuleForm, position)


@for_admins
@form_page
def check(request: HttpRequest) -> HttpResponse:
    return _edit(request, CheckForm, None)


@for_admins
@form_page
def budget(request: HttpRequest, position: int | None = None) -> HttpResponse:
    return _edit(request, BudgetForm, position)


@for_admins
@form_page
def limit(request: HttpRequest, role: str) -> HttpResponse:
    if role not in DECIDING_ROLES:
        raise Http404
    return _edit(request, LimitForm, role)


def _edit(request: HttpRequest, kind: type[EntryForm], key: int | str | None) -> HttpResponse:
    draft, conflict = drafts.draft_of(person(request)), ""
    if is_post := request.method == "POST":
        try:
            draft = as_seen(request)
        except Conflict as refusal:
            conflict = refusal.message
    config = config_of(draft)
    place = kind.section, len(getattr(config, kind.section)) if key is None else key
    entry = _entry_at(config, place)
    if isinstance(key, int) and not entry and not conflict:
        raise Http404
    if isinstance(entry, Rule) and entry.is_only_a_check:
        kind = CheckForm
    written = editing.written_at(tomllib.loads(draft.text), place) or {}
    past = actions_for(person(request))
    form = kind(request.POST if is_post else None, config, entry, written, past)
    context: dict[str, Any] = {
        "form": form,
        "role": key,
        "seen": seen(request, draft),
        "conflict": conflict,
    }
    if request.headers.get("HX-Target") == "builder":
        # Nothing is a mistake yet: the value is still to be typed.
        form.errors.clear()
        return render(request, "drafting/builder.html", context)
    if is_post and not conflict and (changed := _changed(request, draft, form, place)):
        try:
            if not is_htmx(request):
                return _save(request, changed)
            draft, config = changed, checking.resolved(changed)
            context["advice"] = wording.new_doubts(draft, config)
        except ConfigError as error:
            _mark(form, error)
    if not conflict and not form.errors:
        context |= _preview(form, config, _entry_at(config, place))
    context |= _problems(form)
    if is_htmx(request):
        return render(request, "drafting/preview.html", context)
    status = 409 if conflict else 422 if is_post else 200
    return render(request, f"drafting/{kind.noun}.html", context, status=status)


def _entry_at(config: Config, place: Place) -> Entry | None:
    try:
        entry: Entry = getattr(config, place[0])[place[1]]
    except LookupError:
        return None
    return entry


def _changed(
    request: HttpRequest, draft: ConfigDraft, form: EntryForm, place: Place
) -> ConfigDraft | None:
    if "remove" in request.POST and form.entry:
        return drafts.edited(draft, editing.remove(draft.text, place))
    if not form.is_valid():
        return None
    changes = form.changes()
    if not form.entry and all(value is None for value in changes.values()):
        return draft
    return drafts.edited(draft, editing.put(draft.text, place, changes))


def _save(request: HttpRequest, changed: ConfigDraft) -> HttpResponse:
    drafts.save(changed)
    if drafts.is_empty(changed):
        messages.info(request, "Your draft is the same as what is in force.")
    else:
        messages.success(request, "Saved in your draft. It is not in force yet.")
    return redirect("drafting:draft")


def _mark(form: EntryForm, error: ConfigError) -> None:
    for problem in problems_of(error):
        found = _PROBLEM.fullmatch(problem)
        if found and found[1] in form.fields:
            form.add_error(found[1], f"{found[2].rstrip('.')}.")
        else:
            form.add_error(None, problem)


def _problems(form: EntryForm) -> dict[str, list[str]]:
    """What is merely not filled in yet is no mistake."""
    found: dict[str, list[str]] = {"missing": [], "problems": []}
    for name, errors in form.errors.as_data().items():
        label = form[name].label if name in form.fields else ""
        for error in errors:
            if error.code == "required":
                found["missing"].append(f"Fill in “{label}”." if label else error.messages[0])
            else:
                found["problems"].append(f"{label}: {error.messages[0]}".removeprefix(": "))
    return found


def _preview(form: EntryForm, config: Config, entry: Entry | None) -> Mapping[str, Any]:
    match entry:
        case Rule():
            found = lately.under_rule(entry, config, form.past)
            return {"sentences": wording.of_rule(entry), "lately": found}
        case Budget():
            return {"sentences": wording.of_budget(entry)}
    if isinstance(form, LimitForm):
        found = lately.over_limit(entry.per_action if entry else None, form.past)
        return {"sentences": wording.of_limits(entry), "lately": found}
    return {}
