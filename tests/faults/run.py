"""One run, from an empty data folder to its evidence."""

import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass

from console.stack import schema
from tests.factories import PASSWORD
from tests.faults import install
from tests.faults.batch_desk import BatchDesk
from tests.faults.clients import Agent, Balancer, Reviewer
from tests.faults.cluster import Cluster
from tests.faults.desk import Desk
from tests.faults.evidence import Evidence
from tests.faults.judge import HOLDS_A_BATCH_BACK
from tests.faults.plan import PROCESS_FAULTS, REVIEWERS, Batch, Chain, Fault
from tests.faults.progress import Progress
from tests.faults.providers import WINDOW, BackOffice, Stripe
from tests.faults.saboteur import Saboteur
from tests.faults.upstreams import UPSTREAMS, terms

CASES_AT_ONCE = 8
BATCHES_AT_ONCE = 3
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
    # Of the processor, spent by the clients and fake providers from the first case on.
    own_seconds: float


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
        work = [step for step in steps if not isinstance(step, Fault)]
        actions = sum(step.sure_actions for step in work)
        progress = cluster.enter_context(
            Progress(actions, len(steps) - len(work), injected).shown()
        )

        spent_on_setting_up = time.process_time()
        _play(steps, desk, providers, saboteur, progress)
        progress.doing = "waiting for the last faults to end"
        saboteur.finish()
        # Late writes land only once Secondkey has had its chance to send them again.
        _settle(desk, providers, progress, providers_are_done=False)
        for provider in providers.values():
            provider.disarm()
            provider.finish_everything()
        _settle(desk, providers, progress, providers_are_done=True)

        progress.doing = "reading the ledgers and verifying the log"
        evidence = _evidence(work, desk, providers, balancer)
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
            time.process_time() - spent_on_setting_up,
        )


def _play(steps, desk, providers, saboteur, progress):
    pool, under_way = ThreadPoolExecutor(CASES_AT_ONCE), {}

    def finish_some():
        for done in wait(under_way, return_when=FIRST_COMPLETED).done:
            done.result()
            progress.actions += under_way.pop(done).sure_actions

    # A batch mostly waits for workers, so it takes no case's place.
    with_batches = ThreadPoolExecutor(BATCHES_AT_ONCE)
    for step in steps:
        if isinstance(step, Fault):
            if step.kind in PROCESS_FAULTS:
                saboteur.start(step)
            else:
                providers[step.provider].arm(step)
            continue
        is_batch = isinstance(step, Batch)
        most = BATCHES_AT_ONCE if is_batch else CASES_AT_ONCE
        while sum(isinstance(other, Batch) == is_batch for other in under_way.values()) >= most:
            finish_some()
        for case in step.cases:
            providers[case.provider].add_payment(case.payment, case.paid, "USD", case.customer)
        if is_batch:
            job = with_batches.submit(BatchDesk(desk, step, providers[step.cases[0].provider]).work)
        else:
            job = pool.submit(desk.work_chain if isinstance(step, Chain) else desk.work, step)
        under_way[job] = step
    while under_way:
        finish_some()


def _settle(desk, providers, progress, *, providers_are_done):
    """Wait until nothing is open but what Secondkey cannot know, and what waits behind that."""
    last, changed_at = None, time.monotonic()
    while time.monotonic() < changed_at + SETTLING_SECONDS:
        actions = install.open_actions()
        in_doubt = Counter(each.batch for each in actions if each.batch and each.state == "unknown")
        moving = set()
        for action in actions:
            if action.state in ("unknown", "submitted"):
                is_booked = any(action.id in one.booked_at for one in providers.values())
                is_moving = action.is_fresh or (providers_are_done and is_booked)
            else:
                is_held = action.is_behind or in_doubt[action.batch] >= HOLDS_A_BATCH_BACK
                is_moving = action.state != "approved" or not is_held
            if is_moving:
                moving.add((action.id, action.state))
        if not moving:
            return
        progress.doing = f"waiting for {len(moving):,} to end"
        # Sent back for a second approval, or made by an amendment that went unanswered.
        pending = [id for id, state in moving if state == "pending"]
        with ThreadPoolExecutor(CASES_AT_ONCE) as pool:
            list(pool.map(lambda id: desk.approve_until_decided(id, REVIEWERS), pending))
        if (ids := {id for id, _ in moving}) != last:
            last, changed_at = ids, time.monotonic()
        time.sleep(0.5)


def _evidence(work, desk, providers, balancer):
    return Evidence(
        told=desk.told,
        payments={case.payment: case.paid for step in work for case in step.cases},
        actions={action["id"]: action for action in desk.agent.every_action()},
        refunds=[refund for provider in providers.values() for refund in provider.refunds],
        first_write_at={
            action_id: at
            for provider in providers.values()
            for action_id, at in provider.first_write_at.items()
        },
        booked_at={id: at for one in providers.values() for id, at in one.booked_at.items()},
        events=install.events(),
        log_problem=install.log_problem(),
        server_errors=balancer.troubles["HTTP 500"],
        calls=Counter(id for one in providers.values() if one.takes_one_call for id in one.writes),
    )
