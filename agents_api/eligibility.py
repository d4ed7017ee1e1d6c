"""check_refund_eligibility: the provider's facts, our open refunds and policy, in one answer."""

from dataclasses import replace
from typing import Any

from approvals.config.resolved import Config
from approvals.lifecycle.asking.previewing import Preview, foresee
from approvals.lifecycle.context import at_one_provider
from approvals.models import Action
from approvals.policy.menu import Caller, menu
from approvals.policy.reservations import left_of
from approvals.providers import calling
from approvals.providers.reading import Result
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.tools.refunds import RefundFacts, RefundHook
from approvals.tools.writes import REFUND_PAYMENT
from approvals.values.errors import Invalid
from approvals.values.money import MAX_MINOR_UNITS

Json = dict[str, Any]


def refund_eligibility(config: Config, caller: Caller, tool: Tool, arguments: Json) -> Result:
    answer = _answer(config, caller, tool, arguments)
    return Result(answer, answer.get("customer"))


def _answer(config: Config, caller: Caller, tool: Tool, arguments: Json) -> Json:
    refund = config.tools.get(REFUND_PAYMENT.name, REFUND_PAYMENT)
    payment = {"transaction_id": arguments["transaction_id"]}
    try:
        connector, checked = calling.checked(
            config, replace(refund, routes=tool.routes), payment, customer=caller.customer
        )
    except Invalid as refusal:
        if refusal.code == "unknown_payment":
            raise
        return payment | _verdict(Preview("refused", refusal.message))

    facts = RefundFacts.model_validate(checked.facts)
    on_it = Action.objects.filter(tool=refund.name, target=checked.target)
    ours = at_one_provider(on_it, refund, connector, checked.customer, config)
    left = left_of(RefundHook().balance(checked.facts), ours)
    if refund.connector_for(payment["transaction_id"]) != connector:
        verdict = Preview("refused", "Secondkey is not set up to refund this payment.")
    elif not left:
        verdict = Preview("refused", "Nothing is left after refunds that are paid or open.")
    else:
        usual = {"amount": min(left, MAX_MINOR_UNITS), "reason": "requested_by_customer"}
        asked = normalise(refund, usual | arguments | {"currency": facts.currency})
        try:
            if "amount" in arguments:  # the provider may object to this very amount
                _, checked = calling.checked(config, refund, asked, customer=caller.customer)
            verdict = foresee(caller, refund, asked, connector, checked)
        except Invalid as refusal:
            verdict = Preview("refused", refusal.message)

    reply = {
        "transaction_id": checked.target,
        "customer": checked.customer,
        "refundable": left,
        "amount_paid": facts.amount_paid,
        "currency": facts.currency,
        "disputed": facts.disputed,
        **_verdict(verdict),
    }
    if refund.name not in menu(config, caller):
        reply["note"] = "You cannot call refund_payment yourself."
    return reply


def _verdict(preview: Preview) -> Json:
    return {
        "eligible": preview.outcome != "refused",
        "policy": preview.outcome,
        "approvals_needed": preview.approvals_needed or None,
        "why": preview.why,
        "warnings": [{"code": w["code"], "message": w["message"]} for w in preview.warnings],
    }
