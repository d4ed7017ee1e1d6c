from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.utils import timezone

from approvals.audit.exports.writing import ExportRequest
from approvals.audit.filters import Filters, event_types
from approvals.audit.notes import read_checkpoint
from approvals.audit.record import MAX_LABEL_LENGTH
from approvals.compliance.erasure import MAX_REFERENCE_LENGTH
from approvals.compliance.report import report_period
from approvals.values.errors import Invalid
from console.typed import Period, parse_end, parse_period

EXPORTS = {
    "Events": {
        "events.csv": "CSV",
        "events.xlsx": "XLSX",
        "events.jsonl": "JSONL",
        "events.bundle": "Evidence bundle",
    },
    "Register of actions": {
        "register.csv": "CSV",
        "register.xlsx": "XLSX",
        "register.jsonl": "JSONL",
    },
}


def _text(label: str, example: str = "") -> forms.CharField:
    attributes = {"placeholder": example, "autocomplete": "off", "spellcheck": "false"}
    return forms.CharField(
        label=label, required=False, max_length=MAX_LABEL_LENGTH, widget=forms.TextInput(attributes)
    )


def _date(label: str, example: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget)


def _read(text: str, parser: Callable[[str], Period]) -> Period | None:
    try:
        return parser(text) if text else None
    except ValueError as error:
        raise forms.ValidationError(f"{error}.") from None


class PeriodForm(forms.Form):
    since = _date("From", "1 Mar, or 7 days ago")
    until = _date("Until", "31 Mar, or today")

    def clean_since(self) -> Period | None:
        return _read(self.cleaned_data["since"], parse_period)

    def clean_until(self) -> Period | None:
        since = self.cleaned_data.get("since")
        until = _read(self.cleaned_data["until"], partial(parse_end, since=since))
        if since and until and until.end <= since.start:
            raise forms.ValidationError("This comes before the start of the period.")
        return until


class ReportForm(PeriodForm):
    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        try:
            return {"period": report_period(since and since.start, until and until.end)}
        except Invalid as refusal:
            raise forms.ValidationError({"since": refusal.message}) from None


class FilterForm(PeriodForm):
    type = forms.CharField(label="Event type", required=False, max_length=MAX_LABEL_LENGTH)
    actor = _text("Actor", "A person or an agent")
    agent = _text("Agent")
    tool = _text("Tool")
    action = _text("Action ID", "Or that of a batch")
    payment = _text("Payment ID")
    customer = _text("Customer ID")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        types = set(event_types())
        families = {type.partition(".")[0] for type in types}
        # A type from a link stays chosen even if the log has no such event.
        names = sorted((types | families | {self.data.get("type", "")[:MAX_LABEL_LENGTH]}) - {""})
        choices = [(name, f"{name} (all)" if name in families else name) for name in names]
        self.fields["type"].widget = forms.Select(choices=[("", "Any"), *choices])

    def filters(self) -> Filters:
        given = self.cleaned_data
        labels = {
            name: given[name] for name in Filters.model_fields if name not in ("since", "before")
        }
        return Filters(
            since=given["since"] and given["since"].start,
            before=given["until"] and given["until"].end,
            **labels,
        )

    def filter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in FilterForm.base_fields]


class ExportForm(FilterForm):
    what = forms.ChoiceField(
        label="What to export",
        choices=[
            (value, f"{kind}: {format}")
            for kind, formats in EXPORTS.items()
            for value, format in formats.items()
        ],
    )
    checkpoint = forms.CharField(
        label="Earlier checkpoint, from the auditor",
        help_text="Only for a filtered bundle. It lets them prove that history only grew.",
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 5, "class": "mono", "spellcheck": "false"}),
    )

    def clean_checkpoint(self) -> str:
        text = self.cleaned_data["checkpoint"]
        try:
            return read_checkpoint(text) if text else ""
        except ValueError as error:
            raise forms.ValidationError(f"Paste all of it: {error}.") from None

    def request(self) -> ExportRequest:
        kind, format = self.cleaned_data["what"].split(".")
        return ExportRequest(
            kind=kind,
            format=format,
            filters=self.filters(),
            time_zone=timezone.get_current_timezone_name(),
            earlier_checkpoint=self.cleaned_data["checkpoint"],
        )


class MomentForm(forms.Form):
    at = _date("At the end of", "31 Mar, or 2026-03-31 14:30")

    def clean_at(self) -> Period | None:
        return _read(self.cleaned_data["at"], partial(parse_end, since=None))


class ErasureForm(forms.Form):
    customer = forms.CharField(
        label="Customer ID",
        help_text="For a guest, who has none, give the payment's ID. "
        "For a conversation that staged nothing, give its thread.",
        max_length=MAX_LABEL_LENGTH,
    )
    again = forms.CharField(
        label="Type the ID again",
        max_length=MAX_LABEL_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    reference = forms.CharField(
        label="Reference (optional)",
        help_text="A ticket or case number. It is kept for good, so leave personal details out.",
        required=False,
        max_length=MAX_REFERENCE_LENGTH,
    )

    def clean_again(self) -> str:
        again: str = self.cleaned_data["again"]
        if again != self.cleaned_data.get("customer", again):
            raise forms.ValidationError("This is not the same ID. Nothing was erased.")
        return again
