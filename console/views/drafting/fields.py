"""Form fields whose clean value is what stands in the configuration. None leaves the key out."""

from collections.abc import Iterable
from typing import Any

from django import forms

from approvals.access.limits import parse_limit
from approvals.values.durations import parse_duration
from approvals.values.errors import Refusal
from approvals.values.money import Money


class Text(forms.CharField):
    def __init__(self, label: str, *, required: bool = False, **options: Any) -> None:
        options.setdefault("widget", forms.TextInput({"autocomplete": "off"}))
        super().__init__(label=label, required=required, empty_value=None, **options)

    def to_python(self, value: Any) -> str | None:
        """A browser sends its own line ends, which are no change."""
        return super().to_python(value.replace("\r\n", "\n") if isinstance(value, str) else value)


class Amounts(Text):
    def clean(self, value: Any) -> dict[str, str] | None:
        try:
            typed = parse_limit(super().clean(value) or "")
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        return {code: f"{Money.of(minor, code).major:f}" for code, minor in typed.items()} or None


class Length(Text):
    def clean(self, value: Any) -> str | None:
        if typed := super().clean(value):
            try:
                parse_duration(typed)
            except ValueError as error:
                raise forms.ValidationError(f"{error}.") from None
        return typed or None


class Ticks(forms.MultipleChoiceField):
    def __init__(self, label: str, **options: Any) -> None:
        super().__init__(
            label=label, required=False, widget=forms.CheckboxSelectMultiple, **options
        )

    def offer(self, names: Iterable[str]) -> None:
        self.choices = [(name, name) for name in dict.fromkeys(names)]

    def clean(self, value: Any) -> list[str] | None:
        return list(dict.fromkeys(super().clean(value))) or None


class Switch(forms.BooleanField):
    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False)

    def clean(self, value: Any) -> bool | None:
        return super().clean(value) or None


class Choice(forms.TypedChoiceField):
    def __init__(self, label: str, choices: dict[Any, str], **options: Any) -> None:
        by_text = {str(value): value for value in choices}
        super().__init__(
            label=label,
            choices=[(str(value), words) for value, words in choices.items()],
            coerce=lambda value: by_text[str(value)],
            empty_value=None,
            required="" not in choices,
            **options,
        )


def amounts_as_typed(amounts: dict[str, int] | None) -> str:
    """In the file's own order, so that a change to one currency shows as just that."""
    return ", ".join(f"{code} {Money.of(it, code).major:f}" for code, it in (amounts or {}).items())
