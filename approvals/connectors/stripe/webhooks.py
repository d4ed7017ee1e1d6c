"""Stripe's events come late, twice and out of order. They only say what to read again."""

import json

import stripe

from approvals.connectors.protocol import Hint, Refused
from approvals.connectors.stripe.api import ACTION_KEY, metadata

TOLERANCE_SECONDS = 300


def refunds_in(body: bytes, signature: str, secret: str) -> list[Hint]:
    """The refund that a signed event is about, if it is about one."""
    try:
        stripe.WebhookSignature.verify_header(body.decode(), signature, secret, TOLERANCE_SECONDS)
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        message = "Stripe-Signature is wrong or over five minutes old."
        raise Refused("bad_signature", message) from None
    try:
        about = json.loads(body)["data"]["object"]
        if about["object"] != "refund":
            return []
        return [Hint(str(about["id"]), metadata(about, ACTION_KEY))]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
