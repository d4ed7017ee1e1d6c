"""A run's figures, as text."""

from collections import Counter

from tests.faults.plan import FAULTS, PROVIDERS

_EXAMPLES = 5


def report(result, breaches):
    evidence, told = result.evidence, result.evidence.told
    states = Counter(action["state"] for action in evidence.actions.values())
    races = Counter(f"{each.kind}, {each.answer}" for each in told.decisions)
    races += Counter(f"{each.kind} a batch, {each.answer}" for each in told.batch_decisions)
    refused = {key: code for key, code, _ in told.refused}
    tables = {
        f"Faults injected: {result.injected.total():,}": {
            **{kind: result.injected[kind] for kind in FAULTS},
            "(not counted) keys the office forgot": result.keys_forgotten,
        },
        f"Actions: {states.total():,}": dict(states.most_common()),
        f"Refunds at the providers: {len(evidence.refunds):,}": Counter(
            refund["status"] for refund in evidence.refunds
        ),
        "Actions that reached each provider": Counter(
            f"at {_provider(result, id)}" for id in result.writes if id in evidence.actions
        ),
        "Chains and batches": _chains_and_batches(evidence),
        "Requests refused": Counter(refused.values()),
        "Decisions posted": dict(sorted(races.items())),
        "What the clients met": result.troubles,
        "Recovery": result.recoveries,
        "Processes that ended by themselves": result.crashes,
        f"Left unknown: {states['unknown']:,}": why_unknown(result),
        "Verdict": {promise: len(found) for promise, found in breaches.items()},
    }
    lines = []
    for title, rows in tables.items():
        lines += [title, *(f"{count:9,}  {name}" for name, count in rows.items())]
        lines += [""] if rows else ["     none", ""]
    for promise, found in breaches.items():
        lines += [f"{promise}: {sentence}" for sentence in found[:_EXAMPLES]]
    outcome = "FAILED" if any(breaches.values()) else "PASSED"
    cost = f"The clients and fake providers used {result.own_seconds:.0f} s of processor time."
    return "\n".join([*lines, cost, f"{outcome} in {result.seconds:.0f} s"])


def _chains_and_batches(evidence):
    told, actions = evidence.told, evidence.actions.values()
    followers = Counter(action["state"] for action in actions if action["after"])
    rows = Counter(action["state"] for action in actions if action["batch"])
    ids = dict(told.batches)
    with_a_call = {a["batch"] for a in actions if a["id"] in evidence.first_write_at}
    midway = [key for key, unsent in told.stopped.items() if unsent and ids[key] in with_a_call]
    return {
        **{f"followers {state}": count for state, count in followers.most_common()},
        "batches": len(ids),
        "batches stopped": len(told.stopped),
        "batches stopped with some rows sent and some not": len(midway),
        **{f"rows {state}": count for state, count in rows.most_common()},
    }


def _provider(result, action_id):
    payment = result.payment_of[action_id]
    return next(name for name, prefix in PROVIDERS.items() if payment.startswith(prefix))


def why_unknown(result):
    evidence, writes = result.evidence, result.writes
    paid = {refund["action_id"] for refund in evidence.refunds}
    reasons = Counter()
    for action_id, action in evidence.actions.items():
        if action["state"] != "unknown":
            continue
        provider = _provider(result, action_id)
        if action_id in paid:
            why = "paid, and no look-up has found it yet"
        elif provider == "keyless" or action_id in evidence.calls:
            why = "not paid, and with no window it is never sent again"
        elif writes[action_id] > 1:
            why = "not paid, and each resend failed too"
        else:
            why = "not paid, and no resend was allowed or got through in time"
        reasons[f"{provider}: {why}"] += 1
    return dict(sorted(reasons.items()))
