import re
import time
from datetime import timedelta
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from approvals.agents.agent_view import view_of
from approvals.config.loading import load
from approvals.lifecycle.deciding import amending, decisions
from approvals.lifecycle.sending import recovery
from approvals.models import Event
from approvals.models.outbox import Delivery
from approvals.outbox.delivery import deliver_due
from approvals.values.actors import WORKER
from tests.approvals.outbox.listeners import SECRET, listening, pass_time, webhook

OTHER_SECRET = "whsec_YW5vdGhlci1zYW1wbGUtc2VjcmV0LWhlcmU="


@pytest.fixture
def ledger(world, listener):
    world.configure(webhook("ledger", listener))
    return listener


def test_a_paid_refund_is_posted_once_signed_and_as_agents_see_it(world, ledger):
    action = world.paid_refund()
    deliver_due()
    deliver_due()

    [post] = ledger.posts
    message = Webhook(SECRET).verify(post.body, post.headers)
    assert message["type"] == "action.succeeded"
    assert message["data"]["agent"] == "support-bot"
    assert message["data"]["action"] == view_of(action).model_dump(mode="json")
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER_SECRET).verify(post.body, post.headers)
    event = Event.objects.get(type="delivery.delivered")
    assert (event.action_id, event.detail["message_id"]) == (action.id, post.headers["webhook-id"])


def test_either_secret_verifies_while_one_replaces_the_other(world, listener, monkeypatch):
    monkeypatch.setenv("OLD_SECRET", f"{OTHER_SECRET}\r\n")
    world.configure(webhook("ledger", listener, 'previous_secret_env = "OLD_SECRET"'))
    world.paid_refund()
    deliver_due()

    [post] = listener.posts
    for secret in (SECRET, OTHER_SECRET):
        assert Webhook(secret).verify(post.body, post.headers)["type"] == "action.succeeded"


def test_a_question_an_amendment_and_a_rejection_reach_the_agent(world, ledger):
    first = world.refund(world.payment(9000), 5000)
    decisions.ask(first.id, by=world.analyst, digest=first.digest, question="Which jars broke?")
    deliver_due()
    second = amending.amend(first.id, by=world.analyst, digest=first.digest, amount=2000)
    decisions.reject(second.id, by=world.senior, digest=second.digest, reason="No photos.")
    deliver_due()

    assert ledger.types == ["action.needs_info", "action.superseded", "action.rejected"]
    asked, amended, rejected = (post.json["data"]["action"] for post in ledger.posts)
    assert asked["questions"][0]["question"] == "Which jars broke?"
    assert amended["superseded_by"] == rejected["id"] == second.id
    assert rejected["decision"]["reason"] == "No photos."


def test_a_late_failure_follows_the_success(world, office, ledger):
    action = world.paid_refund()
    deliver_due()
    office.set_refund_status(action.reference, "failed")
    recovery.look_up(action.id, by=WORKER)
    deliver_due()

    assert ledger.types == ["action.succeeded", "action.failed"]
    assert ledger.posts[1].json["data"]["previous_state"] == "succeeded"


def test_a_retried_message_never_carries_a_state_that_is_past(world, office, ledger):
    action = world.paid_refund()
    ledger.answer_with(500)
    deliver_due()
    office.set_refund_status(action.reference, "failed")
    recovery.look_up(action.id, by=WORKER)
    ledger.answer_with(204, {}, b"")
    pass_time(timedelta(minutes=1))
    deliver_due()

    assert [post.json["data"]["action"]["state"] for post in ledger.posts[1:]] == ["failed"] * 2


def test_an_outcome_that_stays_unknown_is_told_once(world, office, ledger):
    office.fault("execute", "500", times=3)
    action = world.refund(world.payment(9000), 5000)
    world.approve(action)
    for _ in range(3):
        world.run_when_due(action)
    deliver_due()

    assert Event.objects.filter(type="action.unknown").count() > 1
    assert ledger.types == ["action.unknown"]


def test_each_receiver_hears_only_of_its_agents_tools_and_events(world, listener):
    world.configure(
        webhook("own", listener, 'agents = "Support-Bot"')
        + webhook("other", listener, 'agents = ["sales-bot"]')
        + webhook("tags", listener, 'tools = ["tag_transaction"]')
        + webhook("early", listener, 'events = ["Pending", "action.approved"]')
    )
    world.paid_refund()
    deliver_due()

    assert sorted((post.path, post.json["type"]) for post in listener.posts) == [
        ("/early", "action.approved"),
        ("/early", "action.pending"),
        ("/own", "action.succeeded"),
    ]


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_a_failure_and_is_not_followed(world, ledger, status):
    with listening() as elsewhere:
        ledger.answer_with(status, {"location": elsewhere.url})
        world.paid_refund()
        deliver_due()

    assert not elsewhere.posts
    delivery = Delivery.objects.get()
    assert delivery.state == "waiting"
    assert "Redirects are not followed" in delivery.problem


def test_a_receiver_that_drips_its_answer_runs_out_of_time(world, listener):
    def drip(handler, post):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n")
        for _ in range(100):
            handler.wfile.write(b"x-more: 1\r\n")
            time.sleep(0.05)
        handler.wfile.write(b"content-length: 0\r\n\r\n")

    listener.answer = drip
    world.configure(webhook("ledger", listener, 'timeout = "500ms"'))
    world.paid_refund()
    deliver_due()

    assert Delivery.objects.get().state == "waiting"
    assert "time" in Delivery.objects.get().problem


@pytest.mark.parametrize(
    ("secret", "problem"),
    [("", "HOOK_SECRET is not set"), ("whsec_", "must be whsec_"), ("sécret", "must be whsec_")],
)
def test_a_missing_or_unreadable_secret_is_named(world, ledger, monkeypatch, secret, problem):
    monkeypatch.setenv("HOOK_SECRET", secret)
    world.paid_refund()
    deliver_due()

    assert not ledger.posts
    assert problem in Delivery.objects.get().problem


def test_neither_the_action_nor_the_reply_leaves_text_in_the_outbox(world, ledger):
    ledger.answer_with(500, {}, b"Sample Person lives at 1 Sample Street")
    action = world.refund(world.payment(9000), 5000, summary="Sample Person wants it back.")
    decisions.reject(action.id, by=world.analyst, digest=action.digest, reason="Sample Person lied")
    pass_time(timedelta(days=4))
    deliver_due()

    assert b"Sample Person lied" in ledger.posts[0].body
    assert "Sample" not in str(Delivery.objects.values().get())
    assert "Sample" not in Event.objects.get(type="delivery.given_up").canonical


def test_the_manuals_configuration_loads_and_its_receiver_reads_a_real_message(world, ledger):
    manual = (Path(__file__).parents[3] / "docs/notifications.md").read_text()
    tables = "\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL))
    rule = '[[rules]]\nname = "Risk"\nqueue = "risk"\n'
    config = load(world.config_text(rule + tables))
    assert (len(config.webhooks), len(config.notifications)) == (2, 2)

    action = world.paid_refund()
    deliver_due()
    recipe = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], recipe)
    [post] = ledger.posts
    assert recipe["receive"](post.body, post.headers, SECRET)["id"] == action.id
