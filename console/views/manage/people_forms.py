from typing import Any

from django import forms
from django.core import signing
from django.utils.html import format_html

from approvals.access import people
from approvals.access.limits import KINDS, parse_limit, typed_form
from approvals.models import Role, User
from approvals.values.errors import Refusal
from approvals.values.teams import team_list

_DUTIES = {
    Role.ANALYST: "Approves and rejects actions.",
    Role.SENIOR: "Also decides what rules keep for seniors, and settles unknown outcomes.",
    Role.COMPLIANCE: "Reads everything and exports the audit log. Does not decide.",
    Role.ADMIN: "Manages agents and people. Does not decide.",
}
_SALT = "standing"


def described(name: str, description: str) -> str:
    """The label of one choice among several."""
    return format_html('<span class="option"><b>{}</b> <small>{}</small></span>', name, description)


def _roles_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=[(role, described(role.label, duty)) for role, duty in _DUTIES.items()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


class TeamsField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            label="Teams (optional)",
            required=False,
            help_text="With commas between them. Joining one takes a second admin.",
            widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
        )

    def clean(self, value: Any) -> list[str]:
        try:
            return team_list([super().clean(value)])
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None


class InviteForm(forms.Form):
    name = forms.CharField(
        label="User name",
        help_text="They sign in with it, and the audit log names them by it. It never changes.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    full_name = forms.CharField(label="Full name (optional)", max_length=150, required=False)
    email = forms.EmailField(label="Email address (optional)", max_length=254, required=False)
    roles = _roles_field()
    no_role = forms.BooleanField(
        label="No role",
        help_text="For someone who only asks for writes. Permit them under Who may ask.",
        required=False,
    )
    teams = TeamsField()

    def clean(self) -> None:
        has_no_role = self.cleaned_data.pop("no_role")
        if "roles" in self.cleaned_data and bool(self.cleaned_data["roles"]) == has_no_role:
            self.add_error("roles", "Choose at least one role, or else “No role”.")


class LimitField(forms.CharField):
    def clean(self, value: Any) -> dict[str, int]:
        try:
            return parse_limit(super().clean(value))
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None


class StandingForm(forms.Form):
    roles = _roles_field()
    teams = TeamsField()
    per_action = LimitField(label="Most in one action", required=False)
    per_day = LimitField(label="Most in 24 hours", required=False)
    # An old tab must not put back what another admin has since changed.
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, person: User, *, roles_are_fixed: bool) -> None:
        limits = {kind: typed_form(limit) for kind, limit in person.limits.items()}
        seen = signing.dumps(people.standing(person), salt=_SALT)
        held = {"roles": person.roles, "teams": ", ".join(person.teams)}
        super().__init__(data, initial={"seen": seen, **held, **limits})
        self.fields["roles"].disabled = roles_are_fixed

    def clean_seen(self) -> Any:
        try:
            return signing.loads(self.cleaned_data["seen"], salt=_SALT)
        except signing.BadSignature:
            raise forms.ValidationError("This form is damaged. Reload the page.") from None

    def changes(self) -> dict[str, Any]:
        typed = self.cleaned_data
        limits = {kind: typed[kind] for kind in KINDS if typed[kind]}
        # A script that was written before there were teams must not take them away.
        teams = {"teams": typed["teams"]} if "teams" in self.data else {}
        return {"roles": typed["roles"], "limits": limits, "seen": typed["seen"], **teams}
