from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from approvals.actors import SHELL
from approvals.audit.sealing import seal
from approvals.models.audit import LogCheck
from approvals.reconciliation.runs import reconcile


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
