"""The hourly check reads what is new, and never vouches for more."""

from datetime import timedelta

import pytest
from django.core import signing
from django.db import connection, transaction
from django.utils import timezone

from approvals.audit import copies, hourly
from approvals.audit.hourly import check_hourly
from approvals.audit.live import check_log
from approvals.audit.logs import begin_new_log
from approvals.audit.progress import Progress, standing_result
from approvals.audit.replay import replay
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.models import Event
from approvals.models.audit import LogCheck
from approvals.values.actors import SHELL
from tests.approvals.audit.logs import as_superuser, write_events
from tests.approvals.rollups.reads import rows_read
from tests.console.oversight.past import decision

pytestmark = pytest.mark.django_db(transaction=True)

SWAP = "UPDATE approvals_event SET canonical = replace(canonical, %s, %s) WHERE id = %s"
COLUMNS = "at, type, actor_kind, actor, agent, tool, action_id, target, customer, canonical"


@pytest.fixture
def old():
    events = write_events(5)
    assert outcome(check_hourly()) == ("verify", True)
    return events[2]


def outcome(check):
    return check.kind, check.passed


def sealed(count):
    events = write_events(count)
    seal()
    return events


def change(event):
    as_superuser(SWAP, "sample", "forger", event.id)


def cut_to(size):
    gone = "SELECT event_id FROM approvals_leaf WHERE index >= %s"
    as_superuser(f"DELETE FROM approvals_eventpersonal WHERE event_id IN ({gone})", size)
    as_superuser(f"DELETE FROM approvals_event WHERE id IN ({gone})", size)
    as_superuser("DELETE FROM approvals_leaf WHERE index >= %s", size)
    as_superuser("DELETE FROM approvals_checkpoint WHERE size > %s", size)


def test_each_event_is_read_once_and_an_old_change_waits_for_the_daily_check(old, monkeypatch):
    change(old)
    for count in (3, 0, 6):
        sealed(count)
        # The last check's own event is new too.
        assert check_hourly().message.startswith(f"{count + 1} new events verified")

    monkeypatch.setattr(hourly, "FULL_RUN_AFTER", timedelta())
    assert outcome(check_hourly()) == ("verify", False)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("UPDATE approvals_event SET canonical = canonical || ' ' WHERE id = %s", "was changed"),
        ("DELETE FROM approvals_event WHERE id = %s", "is missing"),
        ("DELETE FROM approvals_eventpersonal WHERE event_id = %s", "its personal part"),
        (
            f"INSERT INTO approvals_event (id, {COLUMNS})"
            f" SELECT -1, {COLUMNS} FROM approvals_event WHERE id = %s",
            "was added",
        ),
    ],
)
def test_tampering_with_a_new_event_is_found(old, sql, words):
    as_superuser(sql, sealed(3)[1].id)
    check = check_hourly()
    assert outcome(check) == ("hourly", False)
    assert words in check.message
    assert standing_result() == check


def test_a_failure_stands_until_a_full_check_passes(old):
    change(old)
    assert not check_log().passed
    assert outcome(check_hourly()) == ("verify", False)

    as_superuser(SWAP, "forger", "sample", old.id)
    assert outcome(check_hourly()) == ("verify", True)
    change(new := sealed(1)[0])
    assert outcome(check_hourly()) == ("hourly", False)
    assert outcome(check_hourly()) == ("verify", False)

    as_superuser(SWAP, "forger", "sample", new.id)
    assert outcome(check_hourly()) == ("verify", True)
    assert not LogCheck.objects.filter(passed=False).exists()


@pytest.mark.parametrize(("written_since", "words"), [(0, "cut short"), (9, "was changed")])
def test_a_log_cut_before_the_last_check_fails_until_it_is_closed(old, written_since, words):
    size = latest_checkpoint().size
    sealed(4)
    check_hourly()
    seal()
    cut_to(size)
    sealed(written_since)

    assert words in check_hourly().message
    assert outcome(check_hourly()) == ("verify", False)
    begin_new_log(by=SHELL, reason="The end was lost.")
    assert outcome(check_hourly()) == ("verify", True)


def test_a_cut_since_the_last_check_is_shown_by_the_outside_copy(old, monkeypatch, tmp_path):
    monkeypatch.setenv(copies.VARIABLE, str(tmp_path))
    copies.copy_checkpoint()
    check_hourly()
    assert outcome(check_hourly()) == ("hourly", True)
    sealed(1)
    size = latest_checkpoint().size
    sealed(3)
    copies.copy_checkpoint()
    cut_to(size)
    assert "cut short" in check_hourly().message


def test_a_forged_place_to_go_on_from_skips_nothing(old):
    change(sealed(3)[1])
    true = signing.loads(Progress.now().signed(), salt="secondkey.audit.progress")
    forged = signing.dumps(true, key="guessed", salt="secondkey.audit.progress")
    LogCheck.objects.update(progress=forged)
    assert outcome(check_hourly()) == ("verify", False)


def test_open_and_new_actions_are_compared_and_finished_ones_wait(world):
    finished, waiting = world.paid_refund(), world.refund()
    check_log()
    new = world.paid_refund()
    as_superuser("UPDATE approvals_action SET amount = 1")

    message = check_hourly().message
    assert [each.id in message for each in (finished, waiting, new)] == [False, True, True]
    assert finished.id in check_hourly().message


def test_replaying_many_actions_reads_only_their_events():
    events = [decision(timezone.now(), "analyst", "approval_given") for _ in range(4000)]
    for number, event in enumerate(events):
        event.action_id, event.canonical = f"act_{number:04}", f'{{"type": "{event.type}"}}'
    Event.objects.bulk_create(events)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")  # as in a log that is not this small
        assert rows_read(lambda: replay([it.action_id for it in events[:101]])) < 200


def test_the_pages_show_both_kinds_and_a_failure_of_either(world, client):
    client.force_login(world.person("both", "admin", "compliance"))
    check_log()
    check_hourly()
    page = client.get("/audit/integrity/").text
    assert page.count("Passed at") == 2

    for kind in ("verify", "hourly"):
        LogCheck.objects.update(passed=True)
        LogCheck.objects.filter(kind=kind).update(passed=False)
        assert "failed verification" in client.get("/audit/integrity/").text
        assert "Log failed verification" in client.get("/audit/").text
        assert "Failed" in client.get("/manage/health/").text
