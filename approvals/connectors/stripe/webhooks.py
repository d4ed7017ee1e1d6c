"""Stripe's events come late, twice and out of order. They only say what to read again."""

import json
from typing import NamedTuple

import stripe

from approvals.connectors.stripe.api import ACTION_KEY, metadata
from approvals.redaction import storable_text

TOLERANCE_SECONDS = 300


class NotFromStripe(Exception):
    pass


class Hint(NamedTuple):
    reference: str
    action_id: str


def refund_in(body: bytes, signature: str, secret: str) -> Hint | None:
    """The refund that a signed event is about, if it is about one."""
    try:
        stripe.WebhookSignature.verify_header(body.decode(), signature, secret, TOLERANCE_SECONDS)
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        raise NotFromStripe from None
    try:
        about = json.loads(body)["data"]["object"]
        if about["object"] != "refund":
            return None
        return Hint(storable_text(about["id"]), storable_text(metadata(about, ACTION_KEY)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
