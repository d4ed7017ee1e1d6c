import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction

from approvals.audit import sealing
from approvals.audit.keys import CannotSeal, own_key
from approvals.audit.notes import TreeHead
from approvals.audit.record import record
from approvals.audit.sealing import ensure_sealed, latest_checkpoint, seal
from approvals.models.events import Checkpoint, Event, Leaf, Unsealed
from approvals.values.actors import SHELL
from tests.approvals.audit.logs import as_superuser, new_seed, write_events
from tests.approvals.audit.stranger import tree_hash

pytestmark = pytest.mark.django_db(transaction=True)


def sealed_root():
    events = Event.objects.filter(leaf__isnull=False).order_by("leaf__index")
    return tree_hash([event.canonical.encode() for event in events])


def test_every_checkpoint_is_signed_and_has_the_root_that_rfc_6962_defines():
    for count in (1, 1, 1, 2, 3, 9, 16):
        write_events(count)
        assert seal() == count
        note = latest_checkpoint().note
        assert own_key().public.signed(note)
        assert TreeHead.parse(note).root == sealed_root()


def test_nothing_new_makes_no_new_checkpoint():
    write_events(2)
    assert (seal(), seal()) == (2, 0)
    assert Checkpoint.objects.count() == 1


def test_an_event_and_a_seal_take_two_round_trips_each(django_assert_num_queries):
    write_events(1)
    seal()
    with django_assert_num_queries(2):
        event = record("test.happened", actor=SHELL, personal={"note": "private"})
    with django_assert_num_queries(2 + 2):  # Django also lists its BEGIN and COMMIT
        ensure_sealed(event.id)
    assert Event.objects.get(id=event.id).personal_detail == {"note": "private"}


def test_ensure_sealed_covers_a_backlog_of_several_batches(monkeypatch):
    monkeypatch.setattr(sealing, "BATCH", 3)
    first, *_ = write_events(10)
    ensure_sealed(first.id)
    assert latest_checkpoint().size == 10
    ensure_sealed(first.id)


def test_an_event_that_commits_after_a_later_one_is_still_sealed():
    recorded, may_commit = threading.Event(), threading.Event()

    def slow_writer():
        with transaction.atomic():
            event = record("test.slow", actor=SHELL)
            recorded.set()
            may_commit.wait(60)
        connection.close()
        return event

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(slow_writer)
        assert recorded.wait(60)
        quick = record("test.quick", actor=SHELL)
        assert seal() == 1
        may_commit.set()
    assert seal() == 1
    assert slow.result().id < quick.id
    in_order = Leaf.objects.order_by("index").values_list("event_id", flat=True)
    assert list(in_order) == [quick.id, slow.result().id]


def test_concurrent_writers_and_sealers_seal_each_event_once():
    def write_and_seal(writer):
        for turn in range(12):
            with transaction.atomic(), connection.cursor() as cursor:
                event = record("test.raced", actor=SHELL, detail={"by": [writer, turn]})
                cursor.execute("SELECT pg_sleep(%s)", [(writer * turn) % 5 / 200])
            ensure_sealed(event.id)
            assert Leaf.objects.filter(event=event).exists()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write_and_seal, range(6)))
    places = list(Leaf.objects.order_by("index").values_list("index", "event_id"))
    assert [index for index, _ in places] == list(range(72))
    assert sorted(id for _, id in places) == sorted(Event.objects.values_list("id", flat=True))
    assert TreeHead.parse(latest_checkpoint().note).root == sealed_root()
    assert not Unsealed.objects.exists()


def test_an_event_changed_before_its_seal_is_never_sealed_and_stops_its_call():
    honest, changed = write_events(2)
    as_superuser(
        "UPDATE approvals_event SET canonical = replace(canonical, 'sample', 'x') WHERE id = %s",
        changed.id,
    )
    with pytest.raises(CannotSeal, match=f"Event {changed.id} was changed"):
        ensure_sealed(changed.id)
    assert [leaf.event_id for leaf in Leaf.objects.all()] == [honest.id]


def test_a_new_secret_key_loses_no_waiting_event(settings):
    write_events(3)
    settings.SECRET_KEY = new_seed()
    assert seal() == 3


@pytest.mark.parametrize(
    "change",
    [
        "peaks = sha256('other')",
        "peaks = peaks || peaks",
        "size = 8",
        "note = replace(note, E'\\n4\\n', E'\\n8\\n'), size = 8",
        "note = 'nonsense'",
    ],
)
def test_the_sealer_does_not_sign_on_from_an_altered_checkpoint(change):
    write_events(4)
    seal()
    as_superuser(f"UPDATE approvals_checkpoint SET {change}")
    write_events(1)
    with pytest.raises(CannotSeal, match="altered in the database"):
        seal()
    assert Unsealed.objects.count() == 1


@pytest.mark.parametrize("table", ["event", "eventpersonal", "leaf", "checkpoint"])
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "TRUNCATE {} CASCADE", "UPDATE {} SET {}"])
def test_triggers_refuse_to_change_what_is_recorded(table, statement):
    write_events(1)
    seal()
    change = "canonical = ''" if table.startswith("event") else "log = 2"
    with pytest.raises(DatabaseError, match="pgtrigger"), connection.cursor() as cursor:
        cursor.execute(statement.format(f"approvals_{table}", change))
