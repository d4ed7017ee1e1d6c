"""The six promises, over seeded random sequences of everything that people and agents can do."""

from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from approvals.access.agents import revoke_agent
from approvals.access.people import update_person
from approvals.access.tokens import authenticate, mint
from approvals.audit.live import verify_log
from approvals.audit.sealing import seal
from approvals.controls import pauses
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import amending, decisions, undoing
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.lifecycle.payload import digest_of
from approvals.lifecycle.sending import recovery
from approvals.lifecycle.sending.execution import due_actions
from approvals.lifecycle.sending.leases import take_lease
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Action, Attempt, Event, Pause
from approvals.runtime.wake import redis_client
from approvals.values.actors import WORKER
from approvals.values.errors import NotFound, Refusal
from approvals.values.states import HOLDING, OPEN, UNSENT, WAITING
from tests.approvals.lifecycle.promises_of_batches import Batches
from tests.approvals.lifecycle.promises_of_teams import TeamsAndCover
from tests.factories import World
from tests.fakes.office import OfficeFake
from tests.fakes.stripe import StripeFake

PAID = 20000
BUDGET = 45000
BASE = f"""
[[budgets]]
name = "Ever"
per = "all"
window = "3650d"
max = {{ USD = "{BUDGET // 100}" }}
[approver_limits.analyst]
per_action = {{ USD = "90" }}
"""
POLICIES = [
    "",
    '[[rules]]\nname = "Large"\nover = { USD = "60" }\napprovals = 2',
    '[[rules]]\nname = "Held"\nhold = "30m"\nescalate_after = "10m"',
    '[[rules]]\nname = "Tags"\ntools = ["tag_transaction"]\napprovals = 1',
    '[[rules]]\nname = "No"\nwhen = "total > 9000"\ndeny = "Too much."',
    '[[rules]]\nname = "Seniors"\nrole = "senior"\nexpires_after = "1h"',
]
FAULTS = [
    None,
    None,
    None,
    "500",
    "429",
    "pay_then_drop",
    "500_then_pay_late",
    "pending",
    "decline",
]
PEOPLE = ["analyst", "analyst2", "senior", "senior", "owner", "admin"]

picks = st.integers(0, 99)
amounts = st.sampled_from([1000, 2550, 4000, 7000, 12000])


class Promises(Batches, TeamsAndCover, RuleBasedStateMachine):
    # What all the runs reached, so that a machine that does nothing cannot pass.
    reached = Counter()
    paid = PAID

    def __init__(self):
        super().__init__()
        call_command("flush", interactive=False, verbosity=0)
        self.stack = ExitStack()
        # It honours no keys, so only Secondkey stands between an action and a second effect.
        office = self.stack.enter_context(OfficeFake(idempotent=False))
        self.world = world = World(office, self.stack.enter_context(StripeFake()))
        world.owner = world.person("owner", "senior")
        self.form_teams()
        world.configure(BASE, window=None)
        _, _, host = world.add_agent("shop", per_customer=True, owner=world.owner)
        tokens = [authenticate(mint(host, customer=name)[0]) for name in ("cus_0", "cus_1")]
        self.callers = [world.caller, world.caller, *tokens]
        self.providers = (world.office, world.stripe)
        self.payments = {
            world.payment(PAID, customer=f"cus_{n}", at=at): at
            for at in self.providers
            for n in (0, 1)
        }
        self.accepted = {}
        self.requests = []

    def teardown(self):
        try:
            self.reached.update(Event.objects.values_list("type", flat=True))
            self.everything_comes_to_rest()
        finally:
            self.stack.close()

    def pick(self, number, *states):
        actions = Action.objects.filter(state__in=states).order_by("created_at", "id")
        return actions[number % len(actions)] if actions else None

    @contextmanager
    def trying(self):
        """A refusal is a fine answer, as long as it is recorded."""
        before = Event.objects.count()
        try:
            yield
        except Refusal:
            assert Event.objects.count() > before

    def send(self, request):
        caller, key, tool, arguments = request
        with self.trying():
            # Its claims are false, and must change nothing.
            case = {"claims": {"amount_paid": 10**9} if key.endswith("3") else {}}
            action = self.world.stage(tool, caller=caller, key=key, case=case, **arguments)
            assert self.accepted.setdefault(key, action.id) == action.id
            return action
        assert key not in self.accepted, "an accepted action was reported as refused"
        return None

    @rule(who=picks, payment=picks, amount=amounts, tag=st.booleans(), approve=st.booleans())
    def stage(self, who, payment, amount, tag, approve):
        target = list(self.payments)[payment % 4]
        tool, arguments = "tag_transaction", {"tag": str(amount)}
        if not (tag and approve):
            tool = "refund_payment"
            arguments = {"amount": amount, "currency": "USD", "reason": "duplicate"}
        key = f"key-{len(self.requests)}"
        self.requests.append(
            (self.callers[who % 4], key, tool, {"transaction_id": target, **arguments})
        )
        if (action := self.send(self.requests[-1])) and approve and not tag:
            with self.trying():
                self.world.approve(action, by=self.world.senior, reason="Checked.")

    @initialize()
    def start_with_a_queue(self):
        for number in range(6):
            self.stage(number // 2 * 3, number, 2550 + number, tag=number == 0, approve=number < 3)

    @rule(number=picks)
    def retry(self, number):
        if self.requests:
            self.send(self.requests[number % len(self.requests)])

    @rule(number=picks, who=st.sampled_from(PEOPLE))
    def approve(self, number, who):
        if action := self.pick(number, *WAITING):
            with self.trying():
                self.world.approve(action, by=getattr(self.world, who), reason="Checked.")

    @rule(number=picks, verbs=st.permutations(["ask", "amend", "reject", "stop", "refresh"]))
    def decide_otherwise(self, number, verbs):
        for offset, verb in enumerate(verbs[:3]):
            if action := self.pick(number + offset, *UNSENT):
                self.decide(action, verb)

    def decide(self, action, verb):
        by = {"by": self.world.senior, "digest": action.digest}
        with self.trying():
            {
                "reject": lambda: decisions.reject(action.id, **by, reason="No."),
                "ask": lambda: decisions.ask(action.id, **by, question="Why?"),
                "amend": lambda: amending.amend(action.id, **by, amount=(action.amount or 0) // 2),
                "stop": lambda: decisions.stop(action.id, by=self.world.senior, reason="No."),
                "refresh": lambda: refresh_facts(action.id),
            }[verb]()

    @rule(number=picks, who=picks)
    def answer_or_cancel(self, number, who):
        if not (action := self.pick(number, *OPEN)):
            return
        caller = self.callers[who % 4]
        with self.trying():
            if action.state == "needs_info":
                requests.answer(caller, action.id, "Because.")
            else:
                requests.cancel(caller, action.id)
            assert (action.agent_id, action.scope) == (caller.agent.name, caller.customer or "")

    @rule(fault=st.sampled_from(FAULTS))
    def work(self, fault):
        for provider in self.providers if fault else ():
            provider.fault("execute", fault)
        paused = list(Action.objects.filter(paused_at__isnull=False))
        self.send_batch_rows()
        for action in due_actions().order_by("created_at"):
            self.world.run(action)
        for provider in self.providers:
            provider.clear_faults()
        assert all(self.world.fresh(a).attempt_count == a.attempt_count for a in paused)

    @rule(number=picks)
    def a_worker_dies_after_its_claim(self, number):
        if action := self.pick(number, "approved"):
            take_lease(action)

    @rule(minutes=st.sampled_from([1, 1, 45, 25 * 60, 8 * 24 * 60]))
    def time_passes(self, minutes):
        self.world.pass_time(minutes=minutes)
        if minutes > 24 * 60:
            self.world.stripe.finish_late()
            self.world.stripe.forget_keys()
        redis_client().flushall()
        sweep()

    @rule(number=picks, what=st.sampled_from(["late", "dashboard", "failed", "succeeded"]))
    def the_provider_moves(self, number, what):
        payment, provider = list(self.payments.items())[number % len(self.payments)]
        if what == "late":
            provider.finish_late()
        elif what == "dashboard" and self.refunded(payment) + 2550 <= PAID:
            provider.refund_in_dashboard(payment, 2550)
        elif what != "dashboard" and (action := self.pick(number, "submitted", "succeeded")):
            provider = self.payments[action.target]
            if action.amount and action.reference:
                provider.set_refund_status(action.reference, what)
                recovery.look_up(action.id, by=WORKER)

    @rule(number=picks)
    def settle_or_undo(self, number):
        if not (action := self.pick(number, "unknown", "succeeded")):
            return
        with self.trying():
            if action.state == "succeeded":
                undoing.undo(action.id, by=self.world.senior)
            else:
                self.payments[action.target].finish_late()
                recovery.settle(action.id, by=self.world.senior, happened=False, note="Not there.")

    @rule(policy=st.sampled_from(POLICIES))
    def configure(self, policy):
        self.world.configure(BASE + policy, window=None)

    @rule(what=st.sampled_from([("all", ""), ("agent", "shop"), ("tool", "refund_payment")]))
    def pause_or_resume(self, what):
        if in_force := Pause.objects.in_force().first():
            pauses.resume(in_force.pk, by=self.world.senior.actor)
        else:
            pauses.pause(*what, by=self.world.senior.actor, reason="A look.")

    @rule(number=picks)
    def people_and_agents_come_and_go(self, number):
        if number % 10 == 9 and not Event.objects.filter(type="agent.revoked").exists():
            revoke_agent("shop", by=None)
        else:
            update_person("analyst2", active=number % 2 == 0, by=None)

    def ledger(self):
        return [refund for provider in self.providers for refund in provider.refunds]

    def refunded(self, payment):
        ledger = self.ledger()
        return sum(
            r["amount"] for r in ledger if r["payment"] == payment and r["status"] != "failed"
        )

    @invariant()
    def the_promises_hold(self):
        actions = {a.id: a for a in Action.objects.select_related("personal")}
        events = list(Event.objects.exclude(action_id="").order_by("id"))
        ours = [refund for refund in self.ledger() if refund["action_id"]]
        self.nothing_irreversible_runs_unapproved(actions, ours)
        self.one_effect_at_most_and_nothing_lost(actions, ours)
        self.postgresql_alone_knows_what_is_due(actions)
        self.every_change_has_its_event(actions, events)
        self.scope_comes_from_the_credential(actions)
        self.claims_change_no_fact(actions)

    def nothing_irreversible_runs_unapproved(self, actions, refunds):
        for refund in refunds:
            action = actions[refund["action_id"]]
            approvals = action.approvals.filter(voided_at=None, digest=digest_of(action))
            people = set(approvals.values_list("person__username", flat=True))
            assert len(people) >= max(1, action.approvals_needed)
            assert "admin" not in people
            assert not (action.agent_id == "shop" and "owner" in people)
            assert refund["amount"] <= 9000 or people <= {"senior", "owner"}
            assert (refund["payment"], refund["amount"]) == (action.target, action.amount)

    def one_effect_at_most_and_nothing_lost(self, actions, refunds):
        stems = Counter(refund["action_id"].partition("-")[0] for refund in refunds)
        assert max(stems.values(), default=1) == 1
        assert set(self.accepted.values()) <= set(actions)
        at_provider = {refund["action_id"]: refund["status"] for refund in refunds}
        for action in actions.values():
            if action.amount and action.state not in ("unknown", "executing"):
                answered = action.state in ("succeeded", "submitted")
                assert at_provider.get(action.id) in (
                    (action.state,) if answered else (None, "failed")
                )
        assert sum(a.amount or 0 for a in actions.values() if a.state in HOLDING) <= BUDGET
        assert all(self.refunded(payment) <= PAID for payment in self.payments)

    def postgresql_alone_knows_what_is_due(self, actions):
        going = [a for a in actions.values() if a.is_open and a.state not in WAITING]
        assert all(a.due_at or (a.in_line and a.state == "approved") for a in going)

    def every_change_has_its_event(self, actions, events):
        told = {}
        for event in events:
            if "to" in event.detail:
                assert event.detail["from"] == told.get(event.action_id)
                told[event.action_id] = event.detail["to"]
        assert told == {id: action.state for id, action in actions.items()}
        sends = sum(event.type == "action.sent" for event in events)
        assert sends == Attempt.objects.exclude(sent_at=None).count()
        assert sends == sum(provider.executions for provider in self.providers)

    def scope_comes_from_the_credential(self, actions):
        assert all(a.scope in ("", a.customer_id) for a in actions.values())
        for action in [a for a in actions.values() if a.scope != "cus_0"][-1:]:
            with pytest.raises(NotFound):
                requests.find(self.callers[2], action.id)

    def claims_change_no_fact(self, actions):
        for action in actions.values():
            if action.amount:
                assert action.facts["amount_paid"] == PAID
                lied = bool(action.case.get("claims"))
                assert lied == ("claim_contradicted" in [w["code"] for w in action.warnings])

    def everything_comes_to_rest(self):
        for in_force in Pause.objects.in_force():
            pauses.resume(in_force.pk, by=self.world.senior.actor)
        for _ in range(3):
            self.world.pass_time(hours=1)
            sweep()
            self.tend_batches(steps=None)
            self.work(None)
        self.the_promises_hold()
        stuck = Action.objects.filter(state__in=["approved", "executing"])
        assert all(a.error["code"] == "behind_another" for a in stuck)
        self.the_log_agrees_about_batches()
        self.the_log_agrees_about_teams_and_cover()
        seal()
        assert verify_log().intact


@pytest.mark.timeout(600)
def test_the_six_promises_hold_over_random_sequences(transactional_db):
    quick = settings(
        max_examples=12,
        stateful_step_count=50,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(seed(2026)(Promises), settings=quick)

    wanted = {"succeeded", "unknown", "rejected", "superseded", "cancelled", "expired", "asked"}
    assert {f"action.{name}" for name in wanted} | {"pause.ended"} <= set(Promises.reached)
    assert {f"sent with {name}" for name in ("teams", "cover", "confined")} <= set(Promises.reached)
    of_batches = {"batch.rejected", "batch.stopped", "batch.decision_refused", "sent with a batch"}
    assert of_batches <= set(Promises.reached)
