"""One run, from an empty data folder to its evidence."""

import sys
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass

from console.stack import schema
from tests.factories import PASSWORD
from tests.faults import install
from tests.faults.clients import Agent, Balancer, Reviewer
from tests.faults.cluster import Cluster
from tests.faults.desk import Desk
from tests.faults.evidence import Evidence
from tests.faults.plan import PROCESS_FAULTS, REVIEWERS, Case
from tests.faults.providers import WINDOW, BackOffice, Stripe
from tests.faults.saboteur import Saboteur
from tests.faults.upstreams import UPSTREAMS, terms

CASES_AT_ONCE = 8
# With no faults left, how long nothing may change before what is still open counts as stuck.
SETTLING_SECONDS = 60


@dataclass
class Result:
    evidence: Evidence
    injected: Counter
    # How many times each action reached its provider.
    writes: Counter
    # By action id, the payment that it is for.
    payment_of: dict[str, str]
    keys_forgotten: int
    recoveries: dict[str, int]
    troubles: Counter
    crashes: Counter
    seconds: float


def run(steps, folder, logs, patch=None):
    started, injected = time.monotonic(), []
    with Cluster(folder, logs, patch) as cluster:
        providers = {
            "stripe": Stripe(injected.append),
            "office": BackOffice(injected.append, WINDOW),
            "keyless": BackOffice(injected.append, 0),
            **{name: upstream(injected.append) for name, upstream in UPSTREAMS.items()},
        }
        saboteur = Saboteur(cluster, injected.append)
        for provider in providers.values():
            cluster.enter_context(provider).on_request = saboteur.on_request
        cluster.start_servers()
        cluster.callback(schema.disconnect)
        cluster.callback(saboteur.close)
        key = install.set_up(providers)
        cluster.start_processes()
        balancer = Balancer(cluster.web_ports)
        reviewers = {name: Reviewer(balancer, name, PASSWORD) for name in REVIEWERS}
        desk = Desk(Agent(balancer, key), reviewers)

        _play(steps, desk, providers, saboteur, injected)
        saboteur.finish()
        # Late writes land only once Secondkey has had its chance to send them again.
        _settle(desk, providers, providers_are_done=False)
        for provider in providers.values():
            provider.disarm()
            provider.finish_everything()
        _settle(desk, providers, providers_are_done=True)

        evidence = _evidence(steps, desk, providers, balancer)
        return Result(
            evidence,
            Counter(injected),
            Counter(id for provider in providers.values() for id in provider.writes),
            {id: terms(action).payment for id, action in evidence.actions.items()},
            providers["office"].keys_forgotten,
            install.recoveries(),
            balancer.troubles,
            +cluster.crashes,
            time.monotonic() - started,
        )


def _play(steps, desk, providers, saboteur, injected):
    pool, under_way = ThreadPoolExecutor(CASES_AT_ONCE), set()
    for number, step in enumerate(steps, 1):
        if isinstance(step, Case):
            if len(under_way) >= CASES_AT_ONCE:
                done, under_way = wait(under_way, return_when=FIRST_COMPLETED)
                for case in done:
                    case.result()
            providers[step.provider].add_payment(step.payment, step.paid, "USD", f"cus_{number}")
            under_way.add(pool.submit(desk.work, step))
        elif step.kind in PROCESS_FAULTS:
            saboteur.start(step)
        else:
            providers[step.provider].arm(step)
        if number % 500 == 0:
            print(f"{number / len(steps):4.0%}, {len(injected):,} faults", file=sys.stderr)
    for case in under_way:
        case.result()


def _settle(desk, providers, *, providers_are_done):
    """Wait until nothing is open but what Secondkey cannot know."""
    last, changed_at = None, time.monotonic()
    while time.monotonic() < changed_at + SETTLING_SECONDS:
        known = {r["action_id"] for provider in providers.values() for r in provider.refunds}
        moving = set()
        for action_id, state, is_fresh in install.open_actions():
            if state == "pending":
                # Sent back for a second approval, or made by an amendment that went unanswered.
                desk.approve_until_decided(action_id, REVIEWERS)
            can_be_learnt = providers_are_done and action_id in known
            if state not in ("unknown", "submitted") or is_fresh or can_be_learnt:
                moving.add(action_id)
        if not moving:
            return
        if moving != last:
            last, changed_at = moving, time.monotonic()
        time.sleep(0.5)


def _evidence(steps, desk, providers, balancer):
    return Evidence(
        told=desk.told,
        payments={step.payment: step.paid for step in steps if isinstance(step, Case)},
        actions={action["id"]: action for action in desk.agent.every_action()},
        refunds=[refund for provider in providers.values() for refund in provider.refunds],
        first_write_at={
            action_id: at
            for provider in providers.values()
            for action_id, at in provider.first_write_at.items()
        },
        events=install.events(),
        log_problem=install.log_problem(),
        server_errors=balancer.troubles["HTTP 500"],
        calls=Counter(id for one in providers.values() if one.takes_one_call for id in one.writes),
    )
