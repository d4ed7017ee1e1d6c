"""Card numbers and secrets are never stored, and whoever typed one hears what became of it."""

from django.contrib import messages
from django.http import HttpRequest

from approvals.values.redaction import mask


def tell_of_masking(request: HttpRequest, typed: str) -> None:
    if (stored := mask(typed)) != typed:
        messages.warning(
            request,
            "What looked like a card number or a secret was masked. "
            f"Whoever reads your text sees: “{stored.strip()}”",
        )
