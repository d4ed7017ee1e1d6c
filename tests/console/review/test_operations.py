from approvals.access.tokens import authenticate, mint
from approvals.models import Action
from tests.console.review.reading import submit, text_of, url


def unknown_refund(world):
    world.configure(window=None)
    world.office.fault("execute", "500")
    return world.run(world.approve(world.refund()))


def test_an_approved_action_can_be_stopped_in_its_cancel_window(world, analyst):
    world.configure('[[rules]]\nname = "Cooling off"\nhold = "10m"')
    action = world.approve(world.refund())
    page = analyst.get(url(action))
    assert "It goes out in 9 min" in text_of(page)
    assert submit(analyst, page, "stop", why_stop=" ").status_code == 422
    submit(analyst, page, "stop", why_stop="Wrong order.")
    assert "A person stopped it: Wrong order." in text_of(analyst.get(url(action)))
    assert world.run_when_due(action).state == "cancelled"


def test_a_tag_is_undone_unless_it_has_changed_since(world, analyst):
    payment = world.payment()
    world.office.set_tag(payment, "old")
    action = world.run(world.stage("tag_transaction", transaction_id=payment, tag="new"))
    page = analyst.get(url(action))
    assert "Before After Tag old new" in text_of(page)
    world.office.set_tag(payment, "newer")
    assert "Nothing was overwritten" in text_of(submit(analyst, page, "undo/"))
    world.office.set_tag(payment, "new")
    reply = submit(analyst, page, "undo/")
    undo = world.run(Action.objects.get(undo_of=action))
    assert (reply.url, world.office.tag_of(payment)) == (url(undo), "old")
    assert "Undone by analyst" in text_of(analyst.get(url(action)))


def test_a_senior_sees_every_attempt_looks_up_and_settles(world, analyst, senior):
    action = unknown_refund(world)
    assert "a senior settles it" in text_of(analyst.get(url(action)))
    page = senior.get(url(action))
    assert action.attempts.get().message in text_of(page)
    submit(senior, page, "look-up/")
    assert world.story(action)[-1] == "looked_up"
    undecided = submit(senior, page, "settle", finding="On the statement.")
    assert undecided.status_code == 422
    assert "On the statement." in text_of(undecided)
    submit(senior, page, "settle", happened="yes", finding="On the statement.", reference="re_9")
    settled = world.fresh(action)
    assert (settled.state, settled.reference) == ("succeeded", "re_9")


def test_acknowledging_a_failure_takes_it_out_of_needs_attention(world, analyst):
    world.office.fault("execute", "decline")
    action = world.run(world.approve(world.refund()))
    assert action.title in text_of(analyst.get("/?view=attention"))
    submit(analyst, analyst.get(url(action)), "acknowledge", follow_up="Told the customer.")
    assert "Nothing needs attention" in text_of(analyst.get("/?view=attention"))


def test_a_provider_that_does_not_answer_is_named(world, analyst):
    page = analyst.get(url(world.refund()))
    world.office.stop()
    reply = submit(analyst, page, "refresh/")
    assert reply.status_code == 503
    assert "No usable answer from office" in text_of(reply)


def test_a_reviewer_opens_the_very_file_that_would_be_sent(world, analyst, tmp_path, monkeypatch):
    monkeypatch.setenv("SMTP_URL", "smtp://127.0.0.1:2525")
    (tmp_path / "public").mkdir()
    file = tmp_path / "public" / "terms.html"
    file.write_text("<h1>Terms</h1>")
    world.configure(
        f'[connectors.files]\nkind = "documents"\nfolder = "{tmp_path}"\n'
        'smtp_url_env = "SMTP_URL"\nsender = "help@example.com"\n'
        '[tools.send_document]\nconnector = "files"'
    )
    _, _, host = world.add_agent("chat-bot", ["send_document"], per_customer=True)
    token, _ = mint(host, customer="cus_1", email="sample@example.com")
    action = world.stage("send_document", caller=authenticate(token), path="public/terms.html")
    assert "Sent to sample@example.com" in text_of(analyst.get(url(action)))

    download = analyst.get(url(action, "document/"))
    assert b"".join(download.streaming_content) == b"<h1>Terms</h1>"
    assert download["Content-Disposition"].startswith("attachment")
    assert world.story(action)[-1] == "document_opened"
    file.write_text("Other terms")
    assert analyst.get(url(action, "document/")).status_code == 409
