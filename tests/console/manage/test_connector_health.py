from contextlib import suppress

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.agents import reads
from approvals.config.active import active
from approvals.connectors.protocol import Unavailable
from approvals.controls.pauses import pause
from approvals.models.processes import ProviderFailure
from approvals.providers import provider_health
from approvals.values.actors import SHELL
from approvals.values.errors import Busy, Invalid


def office(admin):
    page = admin.get("/manage/health/").text
    return page.partition("<h3>office")[2].partition("<h3>stripe")[0]


def look_up(world, payment):
    arguments = {"transaction_id": payment}
    reads.read(active(), world.caller, "lookup_transaction", arguments, source=reads.ask_connector)


def test_a_provider_that_hangs_while_an_agent_stages_is_not_called_answering(admin, world):
    world.paid_refund()
    assert "Answering" in office(admin)
    world.configure(timeout="1s")
    world.office.fault("check", "timeout")
    with pytest.raises(Busy):
        world.refund()

    shown = office(admin)
    assert "Answering" not in shown
    for words in (
        "Last call got no clear answer",
        "1 read or check failed",
        "did not answer in time",
    ):
        assert words in shown


@pytest.mark.parametrize("answer", ["a read", "a refusal", "staging in another process"])
def test_failed_reads_count_until_the_provider_answers_again(admin, world, answer):
    payment = world.payment()
    world.office.fault("read", "500", times=2)
    for _ in range(2):
        with pytest.raises(Busy):
            look_up(world, payment)
    assert "Last call got no clear answer" in office(admin)

    if answer == "staging in another process":
        provider_health._unanswered.clear()
        world.refund()
    else:
        with suppress(Invalid):
            look_up(world, payment if answer == "a read" else "txn_nowhere")

    shown = office(admin)
    assert "Answering" in shown
    assert "2 reads or checks failed" in shown


def test_an_action_that_is_held_back_is_not_the_providers_fault(admin, world):
    world.paid_refund()
    action = world.approve(world.refund())
    world.office.before("check", lambda: world.in_thread(pause, "all", by=SHELL, reason="Wait."))
    assert world.run(action).attempts.get().outcome == "not_sent"
    assert "Answering" in office(admin)


def test_a_write_that_goes_well_writes_nothing_about_its_provider(world):
    world.refund()
    with CaptureQueriesContext(connection) as queries:
        assert world.paid_refund().state == "succeeded"
    assert "providerfailure" not in str(queries.captured_queries)


def test_failures_are_forgotten_after_a_day(transactional_db):
    for name in ("old", "new"):
        with suppress(Unavailable), provider_health.watched(name):
            raise Unavailable("No answer.")
    old = ProviderFailure.objects.get(connector="old")
    old.at -= provider_health.KEPT_FOR
    old.save()
    provider_health.forget_old_failures()
    assert ProviderFailure.objects.get().connector == "new"
