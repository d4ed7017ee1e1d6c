"""What a reviewer should not miss."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from approvals.models import Action
from approvals.money import Money
from approvals.policy.duplicates import Duplicates, duplicates_of, on_view, outside_refunds
from approvals.states import State
from approvals.tools.refund_facts import RefundFacts

# {code, message, action_id?, repeats?}. `repeats` names each duplicate that it stands for.
Warning = dict[str, Any]

FREQUENT_REFUNDS = 3
FREQUENT_REFUNDS_DAYS = 30
# Worth a look, but too common to make people write a reason each time.
_MILD = {"frequent_refunds"}
# These move whenever one of our own refunds is paid. Outside refunds are compared separately.
_MOVED_BY_OUR_REFUNDS = {"refunds", "amount_refunded", "refundable"}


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


def unseen(warnings: Iterable[Warning], shown: Iterable[Warning]) -> list[Warning]:
    """The serious ones that tell of something which `shown` did not."""
    told = sum(map(_subjects, shown), Counter[tuple[str, str]]())
    return [warning for warning in serious(warnings) if _subjects(warning) - told]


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
    duplicates = duplicates_of(action, siblings, action.facts, is_refund=is_refund)
    found = [*_from_duplicates(action, duplicates), *_from_rejections(action, siblings)]
    if is_refund:
        found += _from_refunds(action)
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


def _from_duplicates(action: Action, found: Duplicates) -> Iterator[Warning]:
    twin = found.twins[-1] if found.twins else None
    if twin:
        standing = "has already gone through" if twin.state == State.SUCCEEDED else "is also open"
        amended = f", for {twin.money}" if twin.amount != action.amount else ""
        message = f"The same request {standing}{amended}: {twin.id}."
    elif found.refunds:
        refund = found.refunds[-1]
        how = (
            "for an action that is not recorded as paid"
            if refund.action_id
            else "outside Secondkey"
        )
        money = Money.of(refund.amount, action.currency)
        message = f"A refund of {money} was already made on this payment {how}."
    else:
        return
    if more := len(found.names) - 1:
        message += f" There {'is' if more == 1 else 'are'} {more} more like it."
    yield _warning("possible_duplicate", message, twin) | {"repeats": found.names}


def _from_rejections(action: Action, siblings: Sequence[Action]) -> Iterator[Warning]:
    if rejected := [s for s in on_view(action, siblings) if s.state == State.REJECTED]:
        earlier = rejected[-1]
        what = "The same request"
        if earlier.fingerprint != action.fingerprint:
            what = f"A request for {earlier.money} on {action.target}"
        yield _warning("rejected_before", f"{what} was rejected before: {earlier.id}.", earlier)


def _from_refunds(action: Action) -> Iterator[Warning]:
    facts = RefundFacts.model_validate(action.facts)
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


def _subjects(warning: Warning) -> Counter[tuple[str, str]]:
    about = warning.get("repeats") or [warning.get("action_id", "")]
    return Counter((warning["code"], each) for each in about)


def _warning(code: str, message: str, about: Action | None = None) -> Warning:
    return {"code": code, "message": message, **({"action_id": about.id} if about else {})}


def _list(names: list[str]) -> str:
    return ", ".join(name.replace("_", " ")[:60] for name in names[:8])


def _spelling(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).casefold().split())
