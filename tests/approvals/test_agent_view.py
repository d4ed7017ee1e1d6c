import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.agents.agent_view import view_of, views_of
from approvals.controls import pauses
from approvals.lifecycle.deciding import amending, decisions
from approvals.models import Action, Remark
from approvals.values.actors import SHELL
from approvals.values.states import DONE, State


@pytest.fixture
def action(world):
    return world.refund(currency="GBP")


def now(action):
    return view_of(Action.objects.get(id=action.id))


def by_analyst(world, action):
    return {"by": world.analyst, "digest": action.digest}


def test_every_state_has_its_own_next_step_and_only_success_is_called_done(action):
    views = {}
    for state in State:
        action.state = state
        views[state] = view_of(action)

    assert len({view.next for view in views.values()}) == len(State)
    assert {state for state, view in views.items() if view.done} == set(DONE)
    assert [s for s, view in views.items() if view.next.startswith("It is done")] == ["succeeded"]
    assert "do not stage it again" in views[State.UNKNOWN].next


def test_next_tells_of_a_second_approver_a_cancel_window_and_a_pause(world):
    world.configure('[[rules]]\nname = "Careful"\napprovals = 2\nhold = "1h"')
    action = world.refund(world.payment(5000), 100)

    world.approve(action)
    assert "2 people" in now(action).next
    assert now(action).decision is None

    world.approve(action, by=world.senior)
    assert "can still be cancelled until" in now(action).next
    assert now(action).decision.outcome == "approved"

    pause = pauses.pause("all", by=SHELL, reason="An internal matter.")
    assert "pause" in now(action).next
    assert "internal" not in now(action).model_dump_json()

    pauses.resume(pause.id, by=SHELL)
    assert "pause" not in now(action).next


def test_a_write_that_needed_nobody_has_no_decision(world):
    action = world.stage("tag_transaction", transaction_id=world.payment(5000), tag="seen")

    view = view_of(world.run(action))

    assert (view.state, view.decision) == ("succeeded", None)


def test_a_rejection_reaches_the_agent_as_typed_and_notes_and_names_do_not(world, action):
    note = {"kind": "note", "text": "Smells of fraud.", "created_at": timezone.now()}
    Remark.objects.create(action=action, author=world.analyst, **note)
    decisions.reject(action.id, reason="Ask ann@example.com first.", **by_analyst(world, action))

    view = now(action)

    assert (view.decision.outcome, view.decision.reason) == (
        "rejected",
        "Ask ann@example.com first.",
    )
    assert "fraud" not in view.model_dump_json()
    assert world.analyst.username not in view.model_dump_json()


def test_an_amended_action_names_what_runs_instead(world, action):
    lower = amending.amend(action.id, amount=1000, reason="One jar.", **by_analyst(world, action))

    view = now(action)

    assert (view.superseded_by, now(lower).amends) == (lower.id, action.id)
    assert "£10.00" in view.next
    assert view.decision.reason == now(lower).amended_because == "One jar."


def test_a_reason_for_lowering_that_was_written_in_private_stays_so(world, action):
    lower = amending.amend(action.id, amount=1000, **by_analyst(world, action))
    old = {"kind": "amendment", "text": "Private.", "created_at": timezone.now()}
    Remark.objects.create(action=action, author=world.analyst, **old)

    assert "Private" not in now(action).model_dump_json() + now(lower).model_dump_json()


def test_a_failure_says_why_and_has_no_result(world, office, action):
    office.fault("execute", "decline")

    view = view_of(world.run(world.approve(action)))

    assert (view.state, view.result) == ("failed", None)
    assert "declined" in view.error.message


def test_sensitive_arguments_are_hidden_and_ids_stay_whole(world, office):
    chargeback = office.open_dispute(world.payment(5000))
    evidence = {"explanation": "Ann signed for it.", "shipping_carrier": "Post"}

    action = world.stage("submit_chargeback_evidence", chargeback_id=chargeback, **evidence)

    assert now(action).arguments == {
        "chargeback_id": chargeback,
        "explanation": "[redacted]",
        "shipping_carrier": "Post",
    }


def test_a_list_takes_as_many_queries_however_long_it_is(world):
    def queries_after_more():
        asked, amended = (world.refund(world.payment(5000), 100) for _ in range(2))
        decisions.ask(asked.id, question="Why?", **by_analyst(world, asked))
        amending.amend(amended.id, amount=50, **by_analyst(world, amended))
        world.paid_refund()
        world.run(world.stage("tag_transaction", transaction_id=asked.target, tag="seen"))
        with CaptureQueriesContext(connection) as queries:
            views_of(Action.objects.all())
        return len(queries)

    assert queries_after_more() == queries_after_more()


def test_an_id_that_looks_like_a_phone_number_stays_whole(world):
    world.office.add_payment("txn_:202-555-0143", 10000, "USD")

    view = view_of(world.refund("txn_:202-555-0143"))

    assert view.arguments["transaction_id"] == "txn_:202-555-0143"
