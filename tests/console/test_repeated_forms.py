"""A form that is sent twice changes things once, and both senders are told the same."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from threading import Event as Signal

import pytest
from django.db.models import F
from django.test import Client

from approvals.access import agents, links, people, second_admin, sent_forms
from approvals.lifecycle.deciding import teamwork
from approvals.models import Action, AgentKey, Remark
from approvals.models.sent_forms import SentForm
from approvals.models.signin import AccessRequest
from console.repeats import middleware
from tests.console.review.reading import signed_in, submit, text_of, url
from tests.console.signin.steps import give_app, is_signed_in, recorded
from tests.factories import PASSWORD

NEW_AGENT = "/manage/agents/new/"
HTMX = {"HX-Request": "true"}


def browser(person):
    return signed_in(person, enforce_csrf_checks=True)


def filled(client, page, **typed):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(page).text)[1]
    return {"csrfmiddlewaretoken": token, **typed}


def twin_of(client):
    """The same browser, for a request that leaves before the first one's cookies arrive."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies = deepcopy(client.cookies)
    return twin


def secret_on(reply):
    return re.search(r'id="secret">([^<]+)', reply.text)[1]


def twice(client, page, ending, **typed):
    first, second = (submit(client, page, ending, **typed) for _ in range(2))
    assert first.status_code < 400
    assert (second.status_code, second.content) == (first.status_code, first.content)
    assert second.get("Location") == first.get("Location")
    return second


def pass_time(**length):
    by = timedelta(**length)
    SentForm.objects.update(
        expires_at=F("expires_at") - by, reply_expires_at=F("reply_expires_at") - by
    )


def test_a_bulk_confirmation_gives_its_first_result_but_a_preview_is_made_afresh(world):
    world.configure('[[rules]]\nname = "Small"\nwhen = "total <= 3000"\nbulk = true')
    client, actions = browser(world.analyst), [world.refund() for _ in range(3)]
    queue, chosen = client.get("/"), {"decision": "approve", "action": [a.id for a in actions]}
    assert "Approve 3 actions" in text_of(submit(client, queue, "queue", **chosen))
    world.reject(actions[0])
    preview = submit(client, queue, "queue", **chosen)
    assert "Approve 2 actions" in text_of(preview)
    assert "Approved 2 actions" in text_of(twice(client, preview, "bulk/", confirm="yes"))


def test_lower_undo_stop_and_settle_give_their_first_result(world):
    world.configure(window=None)
    client, refund = browser(world.senior), world.refund()
    typed = {"lower_amount": "10.00", "why_lower": "Only one was broken."}
    twice(client, submit(client, client.get(url(refund)), "amend/", **typed), "amend/", **typed)
    assert Action.objects.filter(amount=1000).count() == 1

    tag = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="vip"))
    twice(client, client.get(url(tag)), "undo/")
    assert Action.objects.filter(undo_of=tag).count() == 1

    world.office.fault("execute", "500")
    unknown = world.run(world.approve(world.refund()))
    twice(client, client.get(url(unknown)), "settle", happened="no", finding="Not on the list.")

    world.configure('[[rules]]\nname = "Cooling off"\nhold = "10m"')
    held = world.approve(world.refund())
    twice(client, client.get(url(held)), "stop", why_stop="Wrong order.")


def test_a_link_and_its_code_are_made_once_and_still_work(world):
    asker, other = browser(world.admin), browser(world.person("other", "admin"))
    link = secret_on(twice(asker, asker.get(f"/manage/people/{world.analyst.pk}/"), "reset/"))
    code = secret_on(twice(other, other.get("/manage/people/"), "agree/"))
    assert AccessRequest.objects.count() == 1
    assert links.accept(link.split("=")[1], code=code, password=PASSWORD) == world.analyst


def test_a_repeat_waits_for_a_first_request_that_is_still_running(world, monkeypatch):
    client, running, waiting = browser(world.admin), Signal(), Signal()
    form, twin, create = filled(client, NEW_AGENT, name="bot"), twin_of(client), agents.create_agent
    reply_to = sent_forms.reply_to

    def slowly(*arguments, **options):
        running.set()
        assert waiting.wait(30)
        return create(*arguments, **options)

    monkeypatch.setattr(agents, "create_agent", slowly)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(world.in_thread, client.post, NEW_AGENT, form)
        assert running.wait(30)
        with monkeypatch.context() as impatient:
            impatient.setattr(middleware, "MAX_WAIT_SECONDS", 0)
            assert "still being handled" in twin.post(NEW_AGENT, form).text
        monkeypatch.setattr(sent_forms, "reply_to", lambda it: (reply_to(it), waiting.set())[0])
        assert secret_on(twin.post(NEW_AGENT, form)) == secret_on(first.result())
    assert AgentKey.objects.filter(agent="bot").count() == 1


def test_a_secret_is_kept_unreadable_and_briefly_and_is_never_replaced_in_silence(world):
    client = browser(world.admin)
    page = client.get(f"/manage/people/{world.analyst.pk}/")
    key = secret_on(submit(client, page, "reset/")).split("=")[1]
    assert key.encode() not in bytes(SentForm.objects.get().reply)
    pass_time(minutes=11)
    late = submit(client, page, "reset/")
    assert (late.status_code, "already sent" in late.text) == (409, True)
    assert AccessRequest.objects.waiting().get().link_digest == links.digest_of(key)
    sent_forms.forget_old_forms()
    assert not SentForm.objects.get().reply
    pass_time(hours=12)
    sent_forms.forget_old_forms()
    assert not SentForm.objects.exists()


@pytest.mark.parametrize("since", ["lost the role", "signed out", "another session", "an erasure"])
def test_a_kept_reply_goes_only_to_its_sender_while_they_may_see_it(world, since):
    client = browser(world.admin)
    form = filled(client, NEW_AGENT, name="bot")
    key, twin = secret_on(client.post(NEW_AGENT, form)), twin_of(client)
    if since == "lost the role":
        people.update_person("admin", roles=["analyst"], by=None)
    elif since == "signed out":
        submit(client, client.get("/"), "logout/")
    elif since == "another session":
        twin.cookies["sessionid"] = browser(world.person("other", "admin")).cookies["sessionid"]
    else:
        sent_forms.drop_replies()
    assert key not in twin.post(NEW_AGENT, form).text


def test_a_message_is_shown_once_whichever_reply_the_browser_took(world):
    client = browser(world.admin)
    page, twin = client.get("/manage/agents/support-bot/edit/"), twin_of(client)
    for sender in (client, client, twin):
        submit(sender, page, "support-bot/revoke/")
    for reader in (client, twin):
        said = text_of(reader.get("/manage/agents/"))
        assert (said.count("support-bot is revoked."), "has been revoked" in said) == (1, False)


def test_a_form_that_is_meant_again_counts_again(world):
    client, action = browser(world.analyst), world.refund()
    form = filled(client, url(action))
    for verb in ("claim/", "release/", "claim/"):
        client.post(url(action, verb), form, headers=HTMX)
    assert world.fresh(action).assignee == world.analyst

    def notes_after(*sendings):
        for fields, headers in sendings:
            client.post(url(action, "note/"), fields | {"note": "Rang them."}, headers=headers)
        return Remark.objects.count()

    assert notes_after((form, HTMX), (form, HTMX)) == 1
    assert notes_after((form, HTMX | {"X-Form-Round": "2"})) == 2
    by_script = {"csrfmiddlewaretoken": client.cookies["csrftoken"].value}
    assert notes_after((by_script, {}), (by_script, {})) == 4
    assert notes_after((form, {}), (form, {})) == 5
    pass_time(minutes=2)
    assert notes_after((form, {})) == 6


def test_a_refusal_is_tried_afresh(world):
    client, action = browser(world.analyst), world.refund()
    form = filled(client, url(action))
    teamwork.claim(action.id, by=world.analyst2)
    assert client.post(url(action, "claim/"), form).status_code == 409
    teamwork.release(action.id, by=world.analyst2)
    assert client.post(url(action, "claim/"), form).status_code == 302

    client = browser(world.admin)
    page = client.get(f"/manage/people/{world.analyst.pk}/")
    people.update_person("analyst", active=False, by=None)
    assert submit(client, page, "reset/").status_code == 302
    people.update_person("analyst", active=True, by=None)
    assert secret_on(submit(client, page, "reset/"))


def test_a_form_is_tried_afresh_after_a_crash(world, monkeypatch):
    client = browser(world.admin)
    form, client.raise_request_exception = filled(client, NEW_AGENT, name="bot"), False
    with monkeypatch.context() as broken:
        broken.setattr(agents, "create_agent", None)
        assert client.post(NEW_AGENT, form).status_code == 500
    assert secret_on(client.post(NEW_AGENT, form))

    # A server that is killed leaves its claim behind.
    assert sent_forms.begin("digest", page="page")
    assert not sent_forms.begin("digest", page="page")
    pass_time(minutes=3)
    assert sent_forms.begin("digest", page="page")


def test_a_download_is_sent_whole_each_time(world):
    client = browser(world.compliance)
    form = filled(client, "/audit/exports/", what="events.csv")
    for _ in range(2):
        assert b"agent.created" in client.post("/audit/exports/", form).getvalue()


def test_signing_in_survives_a_double_click_and_each_wrong_guess_counts(world):
    app, _ = give_app(world.analyst)
    client, login, second_step = (
        Client(enforce_csrf_checks=True),
        "/accounts/login/",
        "/accounts/2fa/authenticate/",
    )
    guess = filled(client, login, login="analyst", password="wrong")
    for _ in range(2):
        client.post(login, guess)
    assert len(recorded("signin.failed")) == 2

    client.post(login, guess | {"password": PASSWORD})
    form, twin = filled(client, second_step, code=app.now()), twin_of(client)
    assert [each.post(second_step, form).url for each in (client, client, twin)] == ["/"] * 3
    assert is_signed_in(client)
    assert is_signed_in(twin)
    assert len(recorded("signin.succeeded")) == 1


def test_choosing_a_password_survives_a_double_click(world):
    link = (
        f"/accounts/link/?key={second_admin.invite('cy', roles=['compliance'], by=world.admin).key}"
    )
    client = Client(enforce_csrf_checks=True)
    form, twin = filled(client, link, password=PASSWORD, again=PASSWORD), twin_of(client)
    assert [each.post(link, form).url for each in (client, twin)] == ["/"] * 2
    assert is_signed_in(twin)
