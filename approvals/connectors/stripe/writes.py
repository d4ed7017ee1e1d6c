"""Each write at Stripe: what it would touch, how it is sent, and how it is found again."""

from collections.abc import Callable
from typing import NamedTuple

from approvals.connectors.protocol import Call, Checked, Outcome
from approvals.connectors.stripe import disputes, refunds, tags
from approvals.connectors.stripe.api import Api


class Write(NamedTuple):
    check: Callable[[Api, Call], Checked]
    # Reads what it needs and changes nothing. What it returns makes the one request that writes.
    prepare: Callable[[Api, Call], Callable[[], Outcome]]
    lookup: Callable[[Api, Call], Outcome | None]


WRITES = {
    "refund_payment": Write(refunds.check, refunds.prepare, refunds.find),
    "tag_transaction": Write(tags.check, tags.prepare, tags.find),
    "accept_chargeback": Write(
        disputes.check, disputes.prepare_acceptance, disputes.find_acceptance
    ),
    "submit_chargeback_evidence": Write(
        disputes.check, disputes.prepare_evidence, disputes.find_evidence
    ),
}
