"""The steps and checks that batches add to the state machine."""

from collections import Counter
from dataclasses import replace

from django.db.models.functions import Now
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from approvals.batches import applying, checking, deciding, sending, tending
from approvals.batches.receiving import receive
from approvals.compliance.report import controls_report
from approvals.models import Action, Event
from approvals.models.batches import Batch, BatchRow
from tests.approvals.batches.sending import CASE, form_of, refund_item
from tests.approvals.compliance.test_controls import ALL_TIME

picks = st.integers(0, 99)
PEOPLE = ["senior", "owner", "analyst", "analyst2", "admin"]


class Batches:
    def __init__(self):
        super().__init__()
        # Pages as they were when somebody opened them, however long ago.
        self.batch_pages = []
        self.batch_items = {}

    def item_for(self, row):
        """Most are for a new customer. One with a history gets a warning, and is never clean."""
        if row not in self.batch_items:
            payment = list(self.payments)[row // 5 % 4]
            if row % 5:
                provider = self.providers[row % 2]
                payment = self.world.payment(self.paid, at=provider)
                self.payments[payment] = provider
            amount = (500, 1500, 3500)[row % 3]
            self.batch_items[row] = refund_item(self.world, payment, amount, key=f"row-{row}")
        return self.batch_items[row]

    @initialize(rows=st.lists(picks, min_size=3, max_size=4, unique=True))
    def start_with_a_batch(self, rows):
        self.send_batch(rows, by_a_person=False)
        self.tend_batches(steps=None)

    @rule(rows=st.lists(picks, min_size=1, max_size=4), by_a_person=st.booleans())
    def send_batch(self, rows, by_a_person):
        """A row's number gives its key too, so rows repeat within and across batches."""
        caller = self.world.caller
        if by_a_person:
            caller = replace(caller, key=None, person=self.world.senior)
        items = [self.item_for(row) for row in rows]
        with self.trying():
            key = f"batch-{rows}"
            receive(caller, idempotency_key=key, tool="refund_payment", case=CASE, items=items)

    @rule(steps=st.sampled_from([None, None, 1, 3]))
    def tend_batches(self, steps):
        """With `steps`, a worker gets only that far before it dies."""
        for batch in Batch.objects.filter(finished_at=None).order_by("created_at", "id"):
            if steps is None:
                Batch.objects.filter(id=batch.id).update(due_at=Now())
                while tending.due_batches().filter(id=batch.id).exists():
                    tending.tend(batch.id)
            elif not batch.checked_at:
                for _ in range(steps):
                    checking.check_some(batch)
            elif decision := batch.decisions.filter(finished_at=None).first():
                applying.apply_some(batch, decision)
            if batch.checked_at or steps is None:
                self.batch_pages.append((batch.id, form_of(batch)))
        tending.wake_batches()

    @rule(
        page=picks,
        who=st.sampled_from(PEOPLE),
        verb=st.sampled_from([*["approve"] * 4, "reject", "stop"]),
    )
    def decide_a_batch(self, page, who, verb):
        if pages := self.batch_pages[-3:]:
            self.decide_on(pages[page % len(pages)], who, verb)
        if page % 4 < 3:
            self.tend_batches(steps=None)

    def decide_on(self, page, who, verb):
        batch_id, form = page
        by = getattr(self.world, who)
        with self.trying():
            if verb == "stop":
                deciding.stop(batch_id, by=by)
            else:
                getattr(deciding, verb)(batch_id, by=by, reason="Checked.", **form)

    @rule(rows=st.lists(picks, min_size=2, max_size=3), order=st.permutations(PEOPLE), last=picks)
    def everyone_decides_a_new_batch(self, rows, order, last):
        """All on the same page, before a worker has applied any of it."""
        self.send_batch(rows, by_a_person=last % 2)
        self.tend_batches(steps=None)
        for who in order if self.batch_pages else ():
            self.decide_on(self.batch_pages[-1], who, "reject" if last % 4 == 3 else "approve")
        self.tend_batches(steps=None)
        self.work(None)

    def send_batch_rows(self):
        for id in Batch.objects.filter(finished_at=None).values_list("id", flat=True):
            sending.send(id)

    @invariant()
    def a_batch_does_only_what_was_decided(self):
        staged = Counter(
            BatchRow.objects.filter(status="staged").values_list("action_id", flat=True)
        )
        actions = Action.objects.filter(batch__isnull=False, amends=None)
        assert staged == Counter(actions.values_list("id", flat=True))
        for batch in Batch.objects.prefetch_related("decisions"):
            numbers = dict(batch.rows.filter(status="staged").values_list("action_id", "number"))
            decisions = {decision.pk: decision for decision in batch.decisions.all()}
            for event in Event.objects.filter(action_id__in=numbers, type="action.approval_given"):
                assert event.actor != getattr(batch.requested_by, "username", None)
                if decision := decisions.get(event.detail.get("decision")):
                    assert numbers[event.action_id] in decision.numbers
                    assert (event.actor, event.detail["warnings"]) == (decision.person.username, [])
            if stop := Event.objects.filter(type="batch.stopped", target=batch.id).first():
                sends = Event.objects.filter(action_id__in=numbers, type="action.sent")
                before = sends.filter(id__lt=stop.id).values("action_id")
                assert not sends.exclude(action_id__in=before).exists()

    def the_log_agrees_about_batches(self):
        assert "batch" not in [found.control for found in controls_report(*ALL_TIME).exceptions]
        given = Event.objects.filter(type="action.approval_given")
        covered = [event.action_id for event in given if "decision" in event.detail]
        sent = Action.objects.filter(id__in=covered).exclude(first_sent_at=None)
        self.reached.update("sent with a batch" for _ in sent)
