"""What a reviewer should not miss."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from approvals.models import Action
from approvals.policy.available import moved_by_us
from approvals.policy.duplicates import Duplicates, duplicates_of, on_view, outside_writes
from approvals.policy.fact_warnings import fact_warnings, not_comparable
from approvals.tools.catalogue import MILD_WARNINGS
from approvals.tools.definition import Tool
from approvals.tools.hooks import Hook
from approvals.values.money import Money
from approvals.values.paths import split
from approvals.values.states import State

# {code, message, action_id?, repeats?, check?}. `repeats` names each duplicate that it stands for.
Warning = dict[str, Any]

# Only a restore gives it, and nothing takes it away.
MAYBE_SENT = "maybe_sent"


@dataclass(frozen=True)
class JudgedClaim:
    name: str
    claimed: Any
    actual: Any
    verdict: Literal["confirmed", "contradicted", "not_checkable"]


def needs_reason(warnings: Iterable[Warning]) -> bool:
    return bool(serious(warnings))


def serious(warnings: Iterable[Warning]) -> list[Warning]:
    return [warning for warning in warnings if warning["code"] not in MILD_WARNINGS]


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


def warnings_for(
    action: Action, tool: Tool, siblings: Sequence[Action], relatives: Sequence[Action] = ()
) -> list[Warning]:
    """`siblings` are the other actions of the same tool on the same target, oldest first.

    `relatives` are those and the ones that an edit has moved away.
    """
    hook = tool.hook
    balance = hook.balance(action.facts)
    duplicates = duplicates_of(action, relatives or siblings, balance)
    found = [*_from_duplicates(action, duplicates, hook), *_from_rejections(action, siblings)]
    if any(write.action_id == action.id for write in (balance and balance.taken) or ()):
        message = (
            f"The provider already holds this {hook.noun} of {action.money}, as after a database "
            "restore. Approving it records that and pays nothing more."
        )
        found.append(_warning("already_at_provider", message))
    found += [_warning(*each) for each in hook.warnings(action.public_arguments, action.facts)]
    found += [_warning(*each) for each in fact_warnings(action, tool)]
    judged = judge_claims(action.case.get("claims", {}), action.facts)
    if wrong := [claim.name for claim in judged if claim.verdict == "contradicted"]:
        found.append(
            _warning("claim_contradicted", f"The provider contradicts the agent on {_list(wrong)}.")
        )
    if changed := _changed_facts(action, siblings, tool):
        found.append(_warning("facts_changed", f"Changed since it was staged: {_list(changed)}."))
    return found


def _from_duplicates(action: Action, found: Duplicates, hook: Hook) -> Iterator[Warning]:
    twin = found.twins[-1] if found.twins else None
    if twin:
        standing = "has already gone through" if twin.state == State.SUCCEEDED else "is also open"
        amended = f", for {twin.money}" if twin.amount != action.amount else ""
        message = f"The same request {standing}{amended}: {twin.id}."
    elif found.outside:
        write = found.outside[-1]
        how = (
            "for an action that is not recorded as paid" if write.action_id else "outside Secondkey"
        )
        money = Money.of(write.amount, action.currency)
        message = f"A {hook.noun} of {money} was already made on this {hook.target_noun} {how}."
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


def _changed_facts(action: Action, siblings: Sequence[Action], tool: Tool) -> list[str]:
    before, after = action.staged_facts, action.facts
    if before == after:
        return []
    hook = tool.hook
    moving = hook.moving_facts | moved_by_us(action, tool, siblings) | not_comparable(action, tool)
    old, new = split(before, moving)[0], split(after, moving)[0]
    changed = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    was, now = (
        sum(write.amount for write in outside_writes(hook.balance(facts), [action, *siblings]))
        for facts in (before, after)
    )
    return changed + [f"{hook.noun}s made outside Secondkey"] * (was != now)


def _subjects(warning: Warning) -> Counter[tuple[str, str]]:
    about = warning.get("repeats") or [warning.get("check") or warning.get("action_id", "")]
    return Counter((warning["code"], each) for each in about)


def _warning(code: str, message: str, about: Action | None = None) -> Warning:
    return {"code": code, "message": message, **({"action_id": about.id} if about else {})}


def _list(names: list[str]) -> str:
    return ", ".join(name.replace("_", " ")[:60] for name in names[:8])


def _spelling(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).casefold().split())
