"""One form for each kind of entry. It gives only the keys that were changed."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet
from pydantic import BaseModel

from approvals.config.resolved import Budget, Config, Rule
from approvals.models import Action, Agent, User
from console.text import plain, words
from console.views.drafting import conditions
from console.views.drafting.fields import (
    Amounts,
    Choice,
    Length,
    Switch,
    Text,
    Ticks,
    amounts_as_typed,
)

_AMOUNTS = "Like USD 500, EUR 450."
_BUILDER = ("detail", "comparison", "value")


class EntryForm(forms.Form):
    noun: ClassVar[str]
    section: ClassVar[str]

    def __init__(
        self,
        data: Any,
        config: Config,
        entry: BaseModel | None,
        written: Mapping[str, Any],
        past: QuerySet[Action],
    ) -> None:
        """`written` is the entry as its text has it, and `past` the actions that may be shown."""
        initial = {key: _as_typed(value, written.get(key)) for key, value in entry or ()}
        super().__init__(data, initial=initial)
        self.config, self.entry, self.past = config, entry, past
        self.offer_choices()

    def offer_choices(self) -> None:
        """Those that depend on the install."""

    def changes(self) -> dict[str, Any]:
        """What was left alone keeps its spelling, and a new entry has every field that is set."""
        keys = self.changed_data if self.entry else self.fields
        return {key: self.cleaned_data[key] for key in keys if key not in _BUILDER}


class _NamedForm(EntryForm):
    name = Text("Name", required=True, max_length=100)
    tools = Ticks("Tools", help_text="With none ticked, it covers every write.")
    agents = Ticks("Agents", help_text="With none ticked, it covers every agent.")

    def offer_choices(self) -> None:
        working = Agent.objects.filter(revoked_at=None).order_by("name")
        self.offer("tools", [name for name, tool in self.config.tools.items() if tool.is_write])
        self.offer("agents", list(working.values_list("name", flat=True)))

    def offer(self, name: str, choices: Sequence[str]) -> None:
        field = self.fields[name]
        assert isinstance(field, Ticks)
        field.offer([*choices, *(self.initial.get(name) or ())])

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        entries: Sequence[Rule | Budget] = getattr(self.config, self.section)
        if any(other.name == name and other is not self.entry for other in entries):
            raise forms.ValidationError("That name is taken. Choose another.")
        return name


class _MatchingForm(_NamedForm):
    section = "rules"

    over = Amounts(
        "Amount is more than",
        help_text=f"{_AMOUNTS} Any other currency counts as more. Leave it empty for any amount.",
    )
    when = Text(
        "Condition as written",
        max_length=10_000,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
        help_text="In CEL. What you choose above is added to it when you save.",
    )
    detail = forms.ChoiceField(label="Detail", required=False)
    comparison = forms.CharField(label="Comparison", required=False)
    value = forms.CharField(label="Value", required=False, max_length=500)

    def offer_choices(self) -> None:
        super().offer_choices()
        ticked = [tool for name, tool in self.config.tools.items() if name in self.ticked]
        details = conditions.details_of(ticked, self.past)
        self.chosen = details.get(self.data.get("detail", ""))
        groups = groupby(details.values(), lambda detail: detail.group)
        self.fields["detail"] = forms.ChoiceField(
            label="Detail",
            required=False,
            choices=[
                ("", "Choose…"),
                *((g, [(it.expression, plain(it.label)) for it in some]) for g, some in groups),
            ],
            error_messages={"invalid_choice": "Not every ticked tool has that. Choose again."},
        )
        if self.chosen:
            comparisons = conditions.COMPARISONS[self.chosen.kind]
            self.fields["comparison"].widget = forms.Select(choices=[(c, c) for c in comparisons])
            self.fields["value"].help_text = self.chosen.hint
            if choices := [(choice, plain(words(choice))) for choice in self.chosen.choices]:
                self.fields["value"].widget = forms.Select(choices=[("", "Choose…"), *choices])

    @property
    def ticked(self) -> list[str]:
        return self["tools"].value() or []

    @property
    def builder(self) -> list[forms.BoundField]:
        return [self[name] for name in _BUILDER]

    @property
    def needs_value(self) -> bool:
        return bool(self.chosen and self.chosen.kind not in conditions.NEED_NO_VALUE)

    def clean(self) -> None:
        typed = self.cleaned_data
        if not self.chosen or "value" not in typed or "when" not in typed:
            return
        if typed.get("comparison") not in conditions.COMPARISONS[self.chosen.kind]:
            self.add_error("comparison", forms.ValidationError("Choose one.", "required"))
            return
        try:
            added = conditions.condition(self.chosen, typed["comparison"], typed["value"])
        except ValueError as error:
            code = "invalid" if typed["value"] else "required"
            self.add_error("value", forms.ValidationError(f"{error}.", code))
        else:
            typed["when"] = conditions.both(typed["when"] or "", added)

    def changes(self) -> dict[str, Any]:
        return super().changes() | ({"when": self.cleaned_data["when"]} if self.chosen else {})


class CheckForm(_MatchingForm):
    noun = "check"

    name = Text(
        "Name",
        required=True,
        max_length=100,
        help_text="Reviewers see it passed or failed, so say what should be true: “Paid lately”.",
    )
    warn = Text(
        "Warning",
        required=True,
        max_length=500,
        help_text="Reviewers and the agent read it. Approving then takes a written reason.",
    )


class RuleForm(_MatchingForm):
    noun = "rule"

    approvals = Choice(
        "Approvals",
        {"": "As usual", 1: "1 person"} | {n: f"{n} different people" for n in range(2, 11)},
    )
    role = Choice(
        "Who may approve",
        {"": "As usual", "analyst": "An analyst or a senior", "senior": "Only seniors"},
    )
    teams = Ticks("One approver from each of these teams")
    queue = Text("Queue", max_length=100, help_text="An existing name, or a new one.")
    deny = Text(
        "Refuse it, and tell the agent",
        max_length=500,
        help_text="With a reason here, nobody is asked: the action is refused.",
    )
    warn = Text("Warn the reviewer", max_length=500, help_text="This makes it a check as well.")
    confirm = Ticks(
        "Each approver must",
        choices=[("amount", "Retype the amount"), ("second_factor", "Show a second factor")],
    )
    require_evidence = Switch("Refuse it unless the agent gives evidence")
    separate_taker = Switch("No approver may also carry it out by hand")
    bulk = Choice("Approving in bulk", {"": "As usual", True: "Allowed", False: "Never"})
    hold = Length("Wait before sending", help_text="Like 30 minutes.")
    escalate_after = Length("Escalate after", help_text="Like 4 hours.")
    expires_after = Length("Expire after", help_text="Like 2 days.")

    RARER = (
        *("warn", "confirm", "require_evidence", "separate_taker", "bulk"),
        *("hold", "escalate_after", "expires_after"),
    )

    def offer_choices(self) -> None:
        super().offer_choices()
        of_people = User.objects.filter(is_active=True).values_list("teams", flat=True).distinct()
        self.offer("teams", sorted({team for teams in of_people for team in teams}))
        self.fields["queue"].widget.attrs["list"] = "queues"

    @property
    def uses_rarer(self) -> bool:
        return any(self[name].value() for name in self.RARER) or self["bulk"].value() is False

    def clean(self) -> None:
        super().clean()
        results = ("approvals", "role", "teams", "queue", "deny", *self.RARER)
        if all(self.cleaned_data.get(name, "wrong") is None for name in results):
            message = "Say what happens then, such as more approvals, a queue or a refusal."
            self.add_error(None, forms.ValidationError(message, "required"))


class BudgetForm(_NamedForm):
    noun, section = "budget", "budgets"

    per = Choice(
        "Counted for", {"agent": "Each agent", "customer": "Each customer", "all": "All together"}
    )
    window = Length("In any period of", required=True, help_text="Like 24 hours or 7 days.")
    max = Amounts("Most money", help_text=f"{_AMOUNTS} Any other currency has no budget left.")
    max_count = forms.IntegerField(
        label="Most actions", required=False, min_value=0, max_value=10**9
    )

    def clean(self) -> None:
        if all(self.cleaned_data.get(name, "wrong") is None for name in ("max", "max_count")):
            message = "Give the most money, the most actions, or both."
            self.add_error(None, forms.ValidationError(message, "required"))


class LimitForm(EntryForm):
    noun, section = "limits", "approver_limits"

    per_action = Amounts("Most in one action", help_text=f"{_AMOUNTS} Empty is no limit.")
    per_day = Amounts("Most in 24 hours", help_text=f"{_AMOUNTS} Empty is no limit.")


def _as_typed(value: Any, written: Any) -> Any:
    match value:
        case dict():
            # An empty table allows nothing, which an empty field would not say.
            return amounts_as_typed(value) or "USD 0"
        case timedelta():
            return written
        case tuple():
            return list(value)
    return value
