import json
from datetime import timedelta
from typing import Any

from django import forms

from approvals.config.resolved import Config
from approvals.models import Agent, User
from approvals.tools.definition import Tool
from approvals.values.durations import parse_duration
from approvals.values.states import Effect
from console.views.manage.people_forms import described

_EFFECTS = {
    Effect.READ: "Reads.",
    Effect.REVERSIBLE: "Reversible: runs at once unless a rule asks for review.",
    Effect.IRREVERSIBLE: "Irreversible: always waits for a person.",
}
_SCOPES = {
    "required": " Customer tokens only.",
    "optional": "",
    "none": " Not for customer tokens.",
}


class AgentForm(forms.Form):
    name = forms.CharField(
        help_text="Such as support-bot. It goes into the audit log and never changes.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    owner = forms.ModelChoiceField(
        User.objects.none(),
        required=False,
        empty_label="Nobody",
        help_text="Whoever builds or runs the agent. They cannot approve its actions.",
    )
    grants = forms.MultipleChoiceField(
        label="Tools it may call", widget=forms.CheckboxSelectMultiple, required=False
    )
    per_customer = forms.BooleanField(
        label="It talks to customers",
        required=False,
        help_text="Its key then calls no tool. It mints tokens, each confined to one customer.",
    )
    # An old tab must not put back a grant that someone has since taken away.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, config: Config, agent: Agent | None = None) -> None:
        initial = {"owner": agent.owner_id, "grants": agent.grants} if agent else {}
        super().__init__(data, initial={**initial, "seen": json.dumps(initial)})
        owner, grants = self.fields["owner"], self.fields["grants"]
        assert isinstance(owner, forms.ModelChoiceField)
        assert isinstance(grants, forms.MultipleChoiceField)
        everyone = User.objects.order_by("username")
        owner.queryset = everyone.filter(is_active=True) | everyone.filter(
            pk__in=[agent.owner_id] if agent else []
        )
        names = sorted({*config.tools, *(agent.grants if agent else ())})
        grants.choices = [(name, described(name, _about(config.tools.get(name)))) for name in names]
        if agent:
            del self.fields["name"], self.fields["per_customer"]

    def clean(self) -> None:
        if self.cleaned_data.pop("seen", "") not in ("", self.initial["seen"]):
            raise forms.ValidationError("The agent was changed meanwhile. Open this page again.")


class RotateForm(forms.Form):
    overlap = forms.TypedChoiceField(
        label="After a new key, the old one works",
        choices=[
            ("1h", "for 1 hour"),
            ("24h", "for 24 hours"),
            ("7d", "for 7 days"),
            ("none", "no longer: it has leaked"),
        ],
        coerce=lambda typed: timedelta(0) if typed == "none" else parse_duration(typed),
        initial="24h",
    )
    # Reloading the page that shows a new key must not replace that key too.
    newest_key = forms.IntegerField(widget=forms.HiddenInput, required=False)


def _about(tool: Tool | None) -> str:
    if not tool:
        return "Not in the configuration, so it cannot be called."
    return _EFFECTS[tool.effect] + _SCOPES[tool.customer]
