"""What a person says beside a tool's arguments, or beside a file."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from approvals.config.resolved import Config
from approvals.policy.menu import in_console, menu
from approvals.tools.arguments import normalise_case
from approvals.tools.case import MAX_SUMMARY_LENGTH
from approvals.tools.definition import Tool
from approvals.values.errors import Invalid
from approvals.values.redaction import excerpt
from console.access import person, record_refusal
from console.spreadsheets.tables import MAX_FILE_BYTES
from console.views.inputs.controls import with_line_feeds


def permitted_tool(request: HttpRequest, config: Config, name: str) -> Tool:
    tool = menu(config, in_console(person(request))).get(name)
    if tool and tool.is_write:
        return tool
    record_refusal(request)
    raise PermissionDenied(
        f"You have no permit to ask for {excerpt(name, 80)}, or it is out of use just now. "
        "An admin gives permits."
    )


class CaseForm(forms.Form):
    use_required_attribute = False

    summary = forms.CharField(
        label="Why",
        help_text="For the reviewer: what happened, and why this is right.",
        max_length=MAX_SUMMARY_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        error_messages={"required": "Tell the reviewer why."},
    )
    link = forms.CharField(
        label="Link to evidence (optional)",
        help_text="Such as the ticket. A rule may ask for one.",
        required=False,
        max_length=2000,
        widget=forms.TextInput({"inputmode": "url", "autocomplete": "off"}),
    )

    def clean_link(self) -> list[dict[str, str]]:
        link = self.cleaned_data["link"]
        evidence = [{"label": "Evidence", "url": link}] if link else []
        try:
            normalise_case({"summary": "-", "evidence": evidence}, required=False)
        except Invalid as error:
            raise forms.ValidationError(f"A link {error.extra['errors'][0]['message']}.") from None
        return evidence

    @property
    def case(self) -> dict[str, Any]:
        summary = with_line_feeds(self.cleaned_data["summary"])
        case = {"summary": summary, "evidence": self.cleaned_data["link"]}
        return normalise_case(case, required=True)


class UploadForm(CaseForm):
    file = forms.FileField(
        label="Spreadsheet",
        help_text=f"CSV or Excel (.xlsx), of at most {MAX_FILE_BYTES >> 20} MB.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
        error_messages={"required": "Choose a file.", "empty": "That file is empty."},
    )
    unit = forms.ChoiceField(
        label="Amounts are written in",
        required=False,
        choices=[
            ("", "Whatever the file shows"),
            ("major", "Major units: 25 is 25.00"),
            ("minor", "Minor units: 2550 is 25.50"),
        ],
    )
    sheet = forms.CharField(
        label="Sheet (optional)",
        help_text="If several in the workbook have these columns.",
        required=False,
        max_length=100,
    )
