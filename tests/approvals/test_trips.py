# It is a whole transaction that raises.
# ruff: noqa: PT012
import psycopg
import pytest
from django.db import DatabaseError, IntegrityError, OperationalError, connection, transaction

from approvals.audit.record import record
from approvals.audit.serials import expect_events
from approvals.lifecycle import locks
from approvals.lifecycle.deciding.approving import approve
from approvals.lifecycle.sending.execution import run
from approvals.models import Customer
from approvals.models.statements import Query
from approvals.models.trips import execute, few_trips, one_trip, queue, send_queued
from approvals.values.actors import SHELL

pytestmark = pytest.mark.usefixtures("world")
ADD = "INSERT INTO approvals_customer (id) VALUES ($1)"


def customers():
    return sorted(Customer.objects.values_list("id", flat=True))


def test_the_orm_sees_what_was_queued_before_it():
    with few_trips():
        queue(ADD, "a")
        assert customers() == ["a"]
        queue(ADD, "b")
    assert customers() == ["a", "b"]


def test_a_failing_statement_undoes_the_rest_and_runs_no_callback():
    committed = []
    with pytest.raises(IntegrityError), few_trips():
        transaction.on_commit(lambda: committed.append(True))
        for name in "aab":
            queue(ADD, name)
    assert (customers(), committed) == ([], [])
    with few_trips():
        queue(ADD, "c")
    assert customers() == ["c"]


def test_an_error_at_the_commit_is_raised():
    with pytest.raises(IntegrityError, match="foreign key"), few_trips():
        queue(ADD, "a")
        queue("INSERT INTO approvals_eventpersonal VALUES (0, '', '')")
    assert customers() == []


def test_a_savepoint_undoes_only_what_was_queued_inside_it():
    with few_trips():
        queue(ADD, "a")
        with pytest.raises(KeyError), few_trips():
            queue(ADD, "b")
            raise KeyError
        with pytest.raises(IntegrityError), transaction.atomic():
            queue(ADD, "a")
            send_queued()
        queue(ADD, "c")
    assert customers() == ["a", "c"]


def test_it_does_not_commit_a_transaction_around_it_or_one_marked_to_roll_back():
    with pytest.raises(KeyError), transaction.atomic():
        with few_trips():
            queue(ADD, "a")
        raise KeyError
    with few_trips():
        execute(ADD, "b")
        transaction.set_rollback(True)
    assert customers() == []


def test_a_statement_that_could_not_be_prepared_is_prepared_next_time():
    late = "SELECT 'prepared late'"
    with pytest.raises(DatabaseError, match="no_such_table"), few_trips():
        queue("SELECT 1 FROM no_such_table")
        queue(late)
    assert execute(late) == [("prepared late",)]


def test_values_and_results_larger_than_the_sockets_buffers_get_through():
    echo, text = Query("SELECT $1::text"), "é" * 1_000_000
    with few_trips():
        results = [echo(text + str(number)) for number in range(4)]
    assert [each.first for each in results] == [(text + str(number),) for number in range(4)]


def test_a_lost_connection_is_an_error_and_the_next_one_works():
    with pytest.raises(OperationalError), few_trips():
        queue(ADD, "a")
        queue("SELECT pg_terminate_backend(pg_backend_pid())")
    connection.close()
    assert execute("SELECT count(*) FROM approvals_customer") == [(0,)]


@pytest.mark.parametrize("lock", [lambda: locks.take(["later"]), customers])
def test_a_serial_that_was_drawn_before_a_lock_is_not_used_after_it(lock):
    with few_trips():
        expect_events(1)
        send_queued()
        with psycopg.connect(connection.connection.info.dsn) as other:
            ((meanwhile,),) = other.execute("SELECT nextval('approvals_event_id_seq')")
        lock()
        assert record("test.happened", actor=SHELL).pk > meanwhile


def test_a_refund_takes_16_round_trips(world):
    payment, trips = world.payment(), []
    world.paid_refund()

    def count(execute, sql, *rest):
        trips.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        action = world.refund(payment)
        approve(action.id, by=world.analyst, digest=action.digest)
        run(action.id)
    assert world.fresh(action).state == "succeeded"
    assert sum(sql.endswith("COMMIT") for sql in trips) == 6
    assert len(trips) == 16


COUNT = Query("SELECT count(*) FROM approvals_customer")


def test_a_read_that_is_asked_for_twice_is_sent_once(django_assert_num_queries):
    with few_trips():
        first = COUNT.once()
        assert first.rows == [(0,)]
        with django_assert_num_queries(0):
            assert COUNT.once().rows == [(0,)]


@pytest.mark.parametrize(
    "between", [lambda: locks.take(["later"]), customers, lambda: queue("SELECT")]
)
def test_a_read_is_made_again_after_anything_that_may_lock_or_write(between):
    with few_trips():
        assert COUNT.once().rows == [(0,)]
        with psycopg.connect(connection.connection.info.dsn) as other:
            other.execute("INSERT INTO approvals_customer (id) VALUES ('a')")
        between()
        assert COUNT.once().rows == [(1,)]


def test_a_read_is_made_again_after_a_savepoint_is_undone_and_in_the_next_transaction():
    with few_trips():
        with pytest.raises(KeyError), few_trips():
            queue(ADD, "a")
            assert COUNT.once().rows == [(1,)]
            raise KeyError
        assert COUNT.once().rows == [(0,)]
    execute(ADD, "b")
    assert COUNT.once().rows == [(1,)]


def test_reads_outside_a_transaction_can_share_a_trip(django_assert_num_queries):
    with django_assert_num_queries(1), one_trip():
        results = [COUNT(), Query("SELECT 2")()]
    assert [each.rows for each in results] == [[(0,)], [(2,)]]
