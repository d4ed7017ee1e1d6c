"""What the hourly check reads depends on the new work, and not on the history."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from approvals.audit.findings import Broken
from approvals.audit.hourly import check_hourly, plan_for_few_rows
from approvals.audit.transcript_versions import STORED, compare_transcripts
from approvals.models import Action, Event, EventPersonal
from tests.approvals.audit.logs import as_superuser, write_events
from tests.approvals.rollups.reads import most_read
from tests.console.oversight import past

pytestmark = pytest.mark.django_db(transaction=True)

HISTORY = 2000


def test_a_long_log_and_its_finished_actions_are_not_read(world):
    with transaction.atomic():
        write_events(HISTORY)
    assert check_hourly().passed
    then = timezone.now() - timedelta(days=2)
    Action.objects.bulk_create(past.action(then, finished_at=then) for _ in range(HISTORY))
    world.paid_refund()
    world.refund()

    def check():
        result = check_hourly()
        assert (result.kind, result.passed) == ("hourly", True)
        assert result.message.endswith("compared with their events: 2.")

    assert most_read(check) < HISTORY / 10


def test_looking_for_lost_transcripts_reads_only_their_events():
    events = Event.objects.bulk_create(
        Event(at=timezone.now(), type=STORED, target=f"thr_{number}", canonical="{}")
        for number in range(HISTORY)
    )
    older, erased = events[:-150], events[-150:]
    EventPersonal.objects.bulk_create(EventPersonal(event=it, canonical="{}") for it in older)
    targets = {it.target for it in erased}

    def compare():
        plan_for_few_rows()
        compare_transcripts(targets)

    assert most_read(compare) < HISTORY / 10
    with pytest.raises(Broken, match="thr_7 is in the log, and was removed"):
        compare_transcripts({*targets, "thr_7", "thr_10"})


def test_a_new_action_that_was_removed_is_still_found(world):
    check_hourly()
    _, removed = world.refund(), world.refund()
    as_superuser("DELETE FROM approvals_action WHERE id = %s", removed.id)

    check = check_hourly()
    assert check.kind == "hourly"
    assert check.message == f"Action {removed.id} is in the log, and was removed from its table."
