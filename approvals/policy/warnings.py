"""What a reviewer should not miss."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from approvals.models import Action
from approvals.states import HOLDING, WAITING, State
from approvals.tools.refund_facts import ProviderRefund, RefundFacts

Warning = dict[str, str]

FREQUENT_REFUNDS = 3
FREQUENT_REFUNDS_DAYS = 30
# Worth a look, but too common to make people write a reason each time.
_MILD = {"frequent_refunds"}
# These move whenever one of our own refunds is paid. Outside refunds are compared separately.
_MOVED_BY_OUR_REFUNDS = {"refunds", "amount_refunded", "refundable"}
_CAME_TO_NOTHING = set(State) - set(HOLDING)


@dataclass(frozen=True)
class JudgedClaim:
    name: str
    claimed: Any
    actual: Any
    verdict: Literal["confirmed", "contradicted", "not_checkable"]


def needs_reason(warnings: Iterable[Warning]) -> bool:
    return bool(serious(warnings))


def serious(warnings: Iterable[Warning]) -> list[Warning]:
    return [warning for warning in warnings if warning["code"] not in _MILD]


def judge_claims(claims: Mapping[str, Any], facts: Mapping[str, Any]) -> list[JudgedClaim]:
    judged = []
    for name, claimed in claims.items():
        actual = facts.get(name)
        if actual is None or isinstance(actual, dict | list):
            judged.append(JudgedClaim(name, claimed, None, "not_checkable"))
        elif _spelling(claimed) == _spelling(actual):
            judged.append(JudgedClaim(name, claimed, actual, "confirmed"))
        else:
            judged.append(JudgedClaim(name, claimed, actual, "contradicted"))
    return judged


def warnings_for(action: Action, siblings: Sequence[Action], *, is_refund: bool) -> list[Warning]:
    """`siblings` are the other actions of the same tool on the same target, oldest first."""
    found = list(_from_siblings(action, siblings))
    if is_refund:
        found += _from_refunds(action, siblings, already={warning["code"] for warning in found})
    judged = judge_claims(action.case.get("claims", {}), action.facts)
    if wrong := [claim.name for claim in judged if claim.verdict == "contradicted"]:
        found.append(
            _warning("claim_contradicted", f"The provider contradicts the agent on {_list(wrong)}.")
        )
    if changed := _changed_facts(action, siblings, is_refund):
        found.append(_warning("facts_changed", f"Changed since it was staged: {_list(changed)}."))
    return found


def frequent_refunds(count: int) -> Warning:
    return _warning(
        "frequent_refunds",
        f"This customer has {count} other refunds from the last {FREQUENT_REFUNDS_DAYS} days.",
    )


def outside_refunds(facts: Mapping[str, Any], ours: Sequence[Action]) -> list[ProviderRefund]:
    """The provider's refunds that these actions do not account for, as a failed one does not."""
    ours = [action for action in ours if action.state not in _CAME_TO_NOTHING]
    ids = {action.id for action in ours}
    references = {action.reference for action in ours if action.reference}
    return [
        refund
        for refund in RefundFacts.model_validate(facts).paid_out
        if refund.action_id not in ids and refund.reference not in references
    ]


def has_unseen_duplicate(
    action: Action, siblings: Sequence[Action], facts: Mapping[str, Any], *, is_refund: bool
) -> bool:
    """Whether, by these fresh facts, it repeats something that its approvers were not told of."""
    # A later twin came with a warning of its own. An earlier one can have come back from `failed`.
    earlier = any(twin.created_at <= action.created_at for twin in _twins(action, siblings))
    warned = any(found["code"] == "possible_duplicate" for found in action.warnings)
    if action.irreversible and earlier and not warned:
        return True
    if not is_refund:
        return False
    seen, now = (
        Counter(
            refund.reference
            for refund in outside_refunds(each, [action, *siblings])
            if refund.amount == action.amount
        )
        for each in (action.facts, facts)
    )
    return bool(now - seen)


def _on_view(action: Action, siblings: Sequence[Action]) -> list[Action]:
    """Customers can share a target, such as an offer, and a token must not hear of the others."""
    return [s for s in siblings if not action.scope or s.customer_id in (None, action.scope)]


def _twins(action: Action, siblings: Sequence[Action]) -> list[Action]:
    return [
        other
        for other in _on_view(action, siblings)
        if other.fingerprint == action.fingerprint and other.state in HOLDING
    ]


def _from_siblings(action: Action, siblings: Sequence[Action]) -> Iterator[Warning]:
    twins = [
        twin
        for twin in _twins(action, siblings)
        # A later twin matters only once it has overtaken this one.
        if twin.created_at <= action.created_at or twin.state not in WAITING
    ]
    if twins and (action.irreversible or action.money):
        twin = twins[-1]
        standing = "has already gone through" if twin.state == State.SUCCEEDED else "is also open"
        yield _warning("possible_duplicate", f"The same request {standing}: {twin.id}.", twin)
    if rejected := [s for s in _on_view(action, siblings) if s.state == State.REJECTED]:
        earlier = rejected[-1]
        what = "The same request"
        if earlier.fingerprint != action.fingerprint:
            what = f"A request for {earlier.money} on {action.target}"
        yield _warning("rejected_before", f"{what} was rejected before: {earlier.id}.", earlier)


def _from_refunds(
    action: Action, siblings: Sequence[Action], already: set[str]
) -> Iterator[Warning]:
    facts = RefundFacts.model_validate(action.facts)
    outside = outside_refunds(action.facts, [action, *siblings])
    same = [refund for refund in outside if refund.amount == action.amount]
    if same and "possible_duplicate" not in already:
        how = "outside Secondkey"
        if any(refund.action_id for refund in same):
            how = "for an action that is not recorded as paid"
        yield _warning(
            "possible_duplicate",
            f"A refund of {action.money} was already made on this payment {how}.",
        )
    for refund in facts.paid_out:
        if refund.action_id == action.id:
            yield _warning(
                "already_at_provider",
                f"The provider already holds this refund of {action.money}, as after a database "
                "restore. Approving it records that and pays nothing more.",
            )
    if facts.disputed:
        yield _warning(
            "open_dispute", "This payment is disputed. A refund could pay the customer twice."
        )
    if action.public_arguments.get("reason") == "fraudulent":
        yield _warning(
            "blocks_card",
            "The reason is fraud. At Stripe that also block-lists the card and the email address.",
        )


def _changed_facts(action: Action, siblings: Sequence[Action], is_refund: bool) -> list[str]:
    before, after = action.staged_facts, action.facts
    if before == after:
        return []
    ignored = _MOVED_BY_OUR_REFUNDS if is_refund else set()
    changed = sorted(
        name for name in {*before, *after} - ignored if before.get(name) != after.get(name)
    )
    if is_refund:
        ours = [action, *siblings]
        was, now = (sum(r.amount for r in outside_refunds(f, ours)) for f in (before, after))
        if was != now:
            changed.append("refunds made outside Secondkey")
    return changed


def _warning(code: str, message: str, about: Action | None = None) -> Warning:
    return {"code": code, "message": message, **({"action_id": about.id} if about else {})}


def _list(names: list[str]) -> str:
    return ", ".join(name.replace("_", " ")[:60] for name in names[:8])


def _spelling(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).casefold().split())
