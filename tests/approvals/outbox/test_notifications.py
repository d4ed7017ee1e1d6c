import logging
import re
from datetime import timedelta
from io import StringIO

import pytest
from apprise.plugins.slack import NotifySlack
from django.conf import settings
from django.utils import timezone

from approvals.lifecycle.deciding import decisions
from approvals.lifecycle.sending import recovery, sweeper
from approvals.models import Action, Event
from approvals.models.outbox import Delivery
from approvals.models.reconciliation import Finding
from approvals.outbox import digests, upkeep
from approvals.outbox.delivery import deliver_due
from approvals.reconciliation.findings import explain
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL, WORKER
from tests.approvals.outbox.listeners import pass_time

MAIL = '[notifications.mail]\nurl_env = "MAIL_URL"\n'
CHAT = '[notifications.chat]\nurl_env = "CHAT_URL"\n'


@pytest.fixture
def slack(listener, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", listener.url)
    monkeypatch.setenv("CHAT_URL", "slack://T0SAMPLE/B0SAMPLE/sampletoken")
    return listener


def staged(world, amount=2550):
    return world.refund(amount=amount, currency="GBP")


def subjects(mailbox):
    return [message["subject"] for message in mailbox.messages]


def text_of(message):
    return message.get_body(["plain"]).get_content()


def test_new_work_is_mailed_and_posted_to_slack(world, mailbox, slack):
    world.configure(MAIL + CHAT)
    action = staged(world)
    deliver_due()

    link = f"{settings.PUBLIC_URL}/actions/{action.id}/"
    assert subjects(mailbox) == ["To review: Refund payment (£25.50)"]
    assert mailbox.recipients == ["ops@example.com"]
    assert link in text_of(mailbox.messages[0])
    [attachment] = slack.posts[0].json["attachments"]
    assert attachment["title"] == "To review: Refund payment (£25.50)"
    assert link in attachment["text"]
    assert Event.objects.filter(type="delivery.delivered", action_id=action.id).count() == 2


def test_nothing_of_the_customer_or_written_by_the_agent_goes_out(world, mailbox, slack):
    review = '[[rules]]\nname = "Tags"\ntools = ["tag_transaction"]\napprovals = 1\n'
    world.configure(review + MAIL + CHAT)
    payment = world.payment(9000, customer="cus_marker")
    world.stage("tag_transaction", transaction_id=payment, tag="marker")
    world.refund(payment, 100, summary="<!channel> marker\r\nBcc: marker@example.com")
    deliver_due()

    sent = [text_of(message) + str(message.items()) for message in mailbox.messages]
    sent += [post.body.decode() for post in slack.posts]
    assert len(sent) == 4
    assert not [text for text in sent if "marker" in text or payment in text]


def test_a_queues_name_stays_text_in_slack(world, slack):
    world.configure('[[rules]]\nname = "All"\nqueue = "<!channel> & co"\n' + CHAT)
    staged(world)
    deliver_due()
    assert "Queue: &lt;!channel&gt; &amp; co" in slack.posts[0].json["attachments"][0]["text"]


def test_a_scanner_that_fetches_every_link_changes_nothing(world, mailbox, client):
    world.configure(MAIL)
    action = staged(world)
    deliver_due()
    before = Action.objects.values().get()

    [link] = re.findall(r"https?://\S+", text_of(mailbox.messages[0]))
    assert client.get(link)["Location"].startswith("/accounts/login/")
    client.force_login(world.analyst)
    assert action.id in client.get(link).text
    assert Action.objects.values().get() == before


def test_escalated_and_stalled_work_is_told(world, mailbox):
    world.configure(MAIL + 'events = ["escalated", "stalled"]')
    waiting, approved = staged(world, 100), staged(world, 200)
    world.approve(approved)
    long_ago = timezone.now() - timedelta(hours=1)
    Action.objects.filter(id=waiting.id).update(escalate_at=long_ago)
    Action.objects.filter(id=approved.id).update(run_after=long_ago)
    sweeper.sweep()
    sweeper.sweep()
    deliver_due()
    assert subjects(mailbox) == [
        "Escalated: Refund payment (£1.00)",
        "Stalled: Refund payment (£2.00)",
    ]


def test_an_unknown_outcome_and_a_reversal_are_told(world, office, mailbox):
    world.configure(MAIL)
    action = staged(world)
    world.approve(action)
    office.fault("execute", "pay_then_drop")
    world.run(action)
    deliver_due()
    action = recovery.look_up(action.id, by=WORKER)
    office.set_refund_status(action.reference, "failed")
    recovery.look_up(action.id, by=WORKER)
    deliver_due()
    assert subjects(mailbox) == [
        "Outcome unknown: Refund payment (£25.50)",
        "Provider changed its answer: Refund payment (£25.50)",
    ]


def test_a_channel_can_follow_one_queue(world, mailbox):
    rule = '[[rules]]\nname = "Large"\nover = { GBP = "500" }\nqueue = "risk"\n'
    world.configure(rule + MAIL + 'queues = ["risk"]')
    staged(world, 100), staged(world, 60_000)
    deliver_due()
    assert subjects(mailbox) == ["To review: Refund payment (£600.00)"]


def test_work_that_was_dealt_with_first_is_left_out(world, mailbox):
    world.configure(MAIL)
    action = staged(world)
    decisions.reject(action.id, by=world.analyst, digest=action.digest, code="duplicate")
    deliver_due()
    assert not mailbox.messages
    assert Delivery.objects.get().state == "dropped"


def test_a_trickle_that_turns_into_a_flood_is_gathered_into_a_digest(world, mailbox):
    world.configure(MAIL + "digest_after = 2")
    actions = []
    for number in range(14):
        actions.append(staged(world, 100 + number))
        deliver_due()
    Action.objects.filter(id=actions[-1].id).update(escalate_at=actions[0].created_at)
    sweeper.sweep()
    deliver_due()
    assert len(mailbox.messages) == 2

    upkeep.send_test("notification:mail", by=world.admin.actor)
    deliver_due()
    pass_time(timedelta(minutes=5))
    deliver_due()
    assert subjects(mailbox)[2:] == [
        "Secondkey: test message",
        "Secondkey: 13 things need a person",
    ]
    digest = text_of(mailbox.messages[3])
    assert digest.splitlines()[:2] == ["Escalated: 1", "To review: 12"]
    assert digest.count("/actions/") == 10
    assert "And 3 more" in digest
    assert len(Event.objects.filter(type="delivery.delivered").latest("id").detail["actions"]) == 13

    staged(world)
    deliver_due()
    assert len(mailbox.messages) == 4
    pass_time(timedelta(minutes=5))
    deliver_due()
    assert subjects(mailbox)[4:] == ["To review: Refund payment (£25.50)"]


def test_a_burst_is_one_digest_and_survives_a_mail_server_that_is_busy(world, mailbox):
    world.configure(MAIL + "digest_after = 2")
    for _ in range(3):
        staged(world)
    mailbox.status = "451 Try again later"
    deliver_due()
    assert set(Delivery.objects.values_list("state", "attempts")) == {("waiting", 1)}
    assert "example.com" not in Delivery.objects.first().problem

    mailbox.status = "250 OK"
    pass_time(timedelta(seconds=10))
    deliver_due()
    assert subjects(mailbox) == ["Secondkey: 3 things need a person"]


def test_a_flood_too_large_for_one_digest_does_not_fall_behind(world, mailbox, monkeypatch):
    monkeypatch.setattr(digests, "MAX_MESSAGES_IN_A_DIGEST", 3)
    world.configure(MAIL + "digest_after = 1")
    for _ in range(5):
        staged(world)
    deliver_due()
    assert subjects(mailbox) == [f"Secondkey: {count} things need a person" for count in (3, 2)]


def test_a_chat_server_that_redirects_is_not_followed(world, listener, monkeypatch):
    monkeypatch.setenv("CHAT_URL", f"mmost://127.0.0.1:{listener.server_port}/sampletoken")
    listener.answer_with(307, {"location": f"{listener.url}/elsewhere"})
    world.configure(CHAT)
    staged(world)
    deliver_due()
    assert [post.path for post in listener.posts] == ["/hooks/sampletoken"]
    assert Delivery.objects.get().state == "waiting"


@pytest.mark.parametrize("url", ["hunter2", "nosuch://user:hunter2@127.0.0.1", "slack://hunter2"])
def test_a_bad_url_is_named_by_its_variable_and_never_shown(world, monkeypatch, url):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log := StringIO())])
    monkeypatch.setenv("CHAT_URL", url)
    world.configure(CHAT)
    staged(world)
    deliver_due()
    assert Delivery.objects.get().problem == "CHAT_URL does not hold an Apprise URL."
    assert "CHAT_URL does not hold" in log.getvalue()
    assert "hunter2" not in log.getvalue()


def test_a_token_that_a_chat_service_echoes_is_not_kept(world, slack):
    slack.answer_with(404, {}, b"no such hook: sampletoken")
    world.configure(CHAT)
    staged(world)
    deliver_due()
    assert "404" in Delivery.objects.get().problem
    assert "sampletoken" not in Delivery.objects.get().problem


def test_refunds_that_nobody_approved_are_told_once(world, mailbox, client):
    world.configure(MAIL)
    for _ in range(3):
        world.office.refund_in_dashboard(world.payment(customer="cus_marker"), 500)
    for _ in range(2):
        reconcile(by=SHELL)
        deliver_due()

    assert subjects(mailbox) == ["Records disagree: Reconciliation has new findings"]
    text = text_of(mailbox.messages[0])
    assert "marker" not in text
    client.force_login(world.senior)
    assert (
        b"Reconciliation" in client.get(text.split()[-1].removeprefix(settings.PUBLIC_URL)).content
    )
    assert b"Reconciliation findings" in client.get("/deliveries/").content


def test_a_mismatch_leads_a_digest_unless_it_was_explained_first(world, mailbox):
    world.configure(MAIL + "digest_after = 1\n")
    world.office.refund_in_dashboard(world.payment(), 500)
    reconcile(by=SHELL)
    explain(Finding.objects.get().id, by=world.senior, note="Paid by hand.")
    deliver_due()
    assert not mailbox.messages

    action = staged(world)
    world.office.refund_in_dashboard(world.payment(), 500)
    reconcile(by=SHELL)
    deliver_due()

    assert text_of(mailbox.messages[0]).splitlines()[:2] == ["Records disagree: 1", "To review: 1"]
    assert Event.objects.get(type="delivery.delivered").detail["actions"] == [action.id]
