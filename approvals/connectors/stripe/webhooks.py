"""Stripe's events come late, twice and out of order. They only say what to read again."""

import json
from collections.abc import Iterable

import stripe

from approvals.connectors.protocol import Hint, Refused
from approvals.connectors.stripe.api import ACTION_KEY, metadata

TOLERANCE_SECONDS = 300


def refunds_in(body: bytes, signature: str, secrets: Iterable[str]) -> list[Hint]:
    """The refund that a signed event is about, if it is about one."""
    if not any(_is_signed(body, signature, secret) for secret in secrets):
        raise Refused("bad_signature", "Stripe-Signature is wrong or over five minutes old.")
    try:
        about = json.loads(body)["data"]["object"]
        if about["object"] != "refund":
            return []
        return [Hint(str(about["id"]), metadata(about, ACTION_KEY))]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    try:
        stripe.WebhookSignature.verify_header(body.decode(), signature, secret, TOLERANCE_SECONDS)
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        return False
    return True
