import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from django.db import Error, connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from agents_api.problems import problem_of
from approvals.audit.sealing import seal
from approvals.models.audit import LogCheck
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from console.stack.schema import disconnect


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = "let me in"

    def scrape():
        reply = client.get("/metrics", headers={"Authorization": "Bearer let me in"})
        return {
            (sample.name.removeprefix("secondkey_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(reply.content.decode())
            for sample in family.samples
        }

    return scrape


def test_probes_answer_on_any_host_name_without_redis(db, client, settings, redis_server):
    settings.SECURE_SSL_REDIRECT = True
    redis_server.stop()
    for path in ("/healthz", "/readyz"):
        assert client.get(path, headers={"Host": "node-7.internal"}).status_code == 200


def test_a_node_without_postgresql_is_alive_but_not_ready(
    transactional_db, client, postgres_server, monkeypatch
):
    connection.close()
    postgres_server.stop()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(connection.pool, "timeout", 0.2)
            assert client.get("/healthz").status_code == 200
            assert client.get("/readyz").status_code == 503
            client.raise_request_exception = False
            client.cookies["sessionid"] = "of somebody who was signed in"
            page = client.get("/")
            assert (page.status_code, "database is not answering" in page.text) == (503, True)
    finally:
        postgres_server.start()
    assert client.get("/readyz").status_code == 200


@pytest.fixture
def new_session(transactional_db, monkeypatch):
    """Requests keep one database session, which no later test gets."""
    disconnect()
    with monkeypatch.context() as patch:
        patch.setattr(connection, "close", lambda: None)
        yield connection.cursor()
    disconnect()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
def test_a_full_disk_is_not_ready_and_is_named(new_session, client, data_folder):
    # The session's next temporary files get the system's own "no space left on device".
    [folder] = data_folder.path.glob("postgres/**/base")
    (folder / "pgsql_tmp").mkdir(exist_ok=True)
    os.chown(folder / "pgsql_tmp", folder.stat().st_uid, folder.stat().st_gid)
    pid = connection.connection.info.backend_pid
    (folder / f"pgsql_tmp/pgsql_tmp{pid}.0").symlink_to("/dev/full")

    reply = client.get("/readyz")
    assert (reply.status_code, reply.text) == (503, "PostgreSQL is out of disk space\n")
    assert client.get("/readyz").status_code == 200


def test_a_limit_on_temporary_files_is_no_full_disk(new_session, client):
    new_session.execute("SET temp_file_limit = 0")
    assert client.get("/readyz").status_code == 200


def test_a_read_only_database_is_named_to_probes_people_and_agents(world, new_session, client):
    client.force_login(world.admin)
    new_session.execute("SET default_transaction_read_only = on")

    assert client.get("/readyz").text == "PostgreSQL is read-only\n"
    page = client.get("/manage/health/").text
    assert "The database is read-only" in page
    assert "No worker is running" not in page
    with pytest.raises(Error) as refused:
        world.refund()
    problem = problem_of(refused.value)
    assert (problem.status, problem.code) == (503, "unavailable")
    assert "database is read-only" in problem.detail


@pytest.mark.parametrize(
    ("condition", "status", "words"),
    [
        ("disk_full", 503, "is out of disk space"),
        ("out_of_memory", 503, "is out of memory"),
        ("io_error", 503, "cannot read or write its files"),
        ("deadlock_detected", 503, "is too busy"),
        ("admin_shutdown", 503, "is not answering"),
        ("division_by_zero", 500, "has logged why"),
    ],
)
def test_agents_are_told_why_the_database_refused(db, condition, status, words):
    with pytest.raises(Error) as refused, connection.cursor() as cursor:
        cursor.execute(f"DO $$ BEGIN RAISE {condition}; END $$")
    problem = problem_of(refused.value)
    assert problem.status == status
    assert words in problem.detail


def test_a_pool_full_of_dead_connections_fails_no_request(
    transactional_db, client, postgres_server
):
    together = Barrier(12)

    def hold_one(_):
        connection.ensure_connection()
        together.wait()
        connection.close()

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(hold_one, range(12)))
    connection.close()
    postgres_server.stop()
    postgres_server.start()
    assert client.get("/readyz").status_code == 200


def test_metrics_are_off_without_a_token(client):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


@pytest.mark.parametrize("given", ["", "Bearer ", "Bearer let me", "Basic let me in", "Bearer é"])
def test_metrics_need_the_token(client, scrape, given):
    assert client.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_metrics_report_the_queue_unknown_outcomes_sealing_and_provider_errors(world, scrape):
    world.paid_refund()
    seal()
    calm = scrape()
    assert calm["provider_errors", "office"] == 0
    for name in ("queue_age_seconds", "unknown_outcomes", "sealing_lag_seconds"):
        assert calm[name,] == 0

    world.office.fault("execute", "500")
    assert world.paid_refund().state == "unknown"
    world.refund()
    world.pass_time(hours=1)
    troubled = scrape()
    assert troubled["open_actions", "pending"] == 1
    assert 3600 <= troubled["queue_age_seconds",] < 3900
    assert troubled["unknown_outcomes",] == 1
    assert troubled["sealing_lag_seconds",] > 0
    assert troubled["work_overdue_seconds",] > 3000
    assert troubled["provider_errors", "office"] == 1
    assert troubled["provider_attempts", "office", "succeeded"] == 1
    assert troubled["processes", "scheduler"] == 0


def test_a_refund_nobody_approved_and_a_failed_check_can_raise_alerts(world, scrape):
    before = scrape()
    world.office.refund_in_dashboard(world.payment(), 1234)
    reconcile(by=SHELL)
    LogCheck.objects.create(kind=LogCheck.Kind.COPY, at=timezone.now(), passed=False)

    after = scrape()

    for name in ("unexplained_findings", "failed_log_checks"):
        assert (before[name,], after[name,]) == (0, 1)
