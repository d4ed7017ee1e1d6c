import io

import pytest
from django.core.management import CommandError, call_command

from approvals.audit.wording import describe
from approvals.lifecycle.deciding import decisions, teamwork
from approvals.models import Action, Event, User
from approvals.values.errors import Forbidden
from tests.console.asking.files import FORM, followed, permitted
from tests.console.review.filling import filled_in
from tests.console.review.reading import signed_in, submit, text_of
from tests.factories import PASSWORD

PERMITS = "/manage/people/asking/"
TWO_PEOPLE = '[[rules]]\nname = "Large"\nover = { USD = "10" }\napprovals = 2\n'


@pytest.fixture
def client(world):
    return permitted(world.analyst)


def previewed(client, payment, amount="25.50", page=None, **typed):
    values = {"transaction_id": payment, "amount": amount, "currency": "USD", "reason": "duplicate"}
    typed = {f"arguments.{name}": value for name, value in values.items()} | typed
    return submit(client, page or client.get(FORM), "ask", **{"summary": "Paid twice."} | typed)


def staged(world, client):
    page = followed(client, submit(client, previewed(client, world.payment()), "ask", step="stage"))
    return Action.objects.latest("created_at"), page


def test_a_person_sees_what_would_happen_and_then_cannot_approve_it(world, client):
    world.configure(TWO_PEOPLE)
    page = previewed(client, world.payment(), link="https://example.com/ticket/7")
    assert "Refund $25.50" in text_of(page)
    assert "wait for 2 people to approve. Rules that apply: Large." in text_of(page)
    assert not Action.objects.exists()

    assert "waiting for someone else" in text_of(
        followed(client, submit(client, page, "ask", step="stage"))
    )
    action = Action.objects.get()
    assert (action.amount, action.requested_by) == (2550, world.analyst)
    assert action.case["evidence"][0]["url"] == "https://example.com/ticket/7"
    with pytest.raises(Forbidden, match="You asked for this"):
        world.approve(action, by=world.analyst)
    assert action.title in text_of(client.get("/ask/"))
    assert action.title not in text_of(client.get("/ask/?q=txn_other"))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"amount": "1.234"}, "is ambiguous"),
        ({"amount": ""}, "Fill this in"),
        ({"arguments.currency": ""}, "Give its currency too"),
        ({"summary": " "}, "Tell the reviewer why"),
        ({"link": "javascript:alert(1)"}, "A link must start with https://"),
        ({"amount": "500"}, "$100.00 is left."),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(world, client, typed, cause):
    page = previewed(client, payment := world.payment(), **typed)
    assert page.status_code == 422
    assert cause in text_of(page)
    assert filled_in(page.content.decode())["arguments.transaction_id"] == payment


def test_the_empty_form_asks_for_the_unit_in_which_it_will_read_the_amount(client):
    words = text_of(client.get(FORM)).partition("How this tool is described")[0]
    assert "like 25.50" in words
    assert "minor units" not in words


def test_one_form_stages_one_action_even_if_it_is_changed_and_sent_again(world, client):
    page = previewed(client, payment := world.payment())
    form = submit(client, page, "ask", step="change")
    assert filled_in(form.content.decode())["summary"] == "Paid twice."
    submit(client, page, "ask", step="stage")
    submit(client, previewed(client, payment, page=form), "ask", step="stage")
    changed = submit(client, previewed(client, payment, "30.00", form), "ask", step="stage")
    assert "your change was not staged" in text_of(followed(client, changed))
    assert Action.objects.get().amount == 2550


def test_only_what_was_shown_is_staged(world, client):
    page = previewed(client, world.payment())
    other = submit(client, page, "ask", step="stage", **{"arguments.amount": "99.00"})
    assert "Refund $99.00" in text_of(other)
    world.configure(TWO_PEOPLE)
    assert "changed after you last looked" in text_of(submit(client, page, "ask", step="stage"))
    assert not Action.objects.exists()


def test_someone_with_no_role_answers_a_question_and_withdraws(world):
    client = permitted(world.person("clerk"))
    assert client.get("/").url == "/ask/"
    action, _ = staged(world, client)
    teamwork.add_note(action.id, by=world.senior, text="They ask a lot.")
    decisions.ask(action.id, by=world.senior, digest=action.digest, question="Which <order>?")
    assert "Requests (1 to answer)" in text_of(client.get("/ask/"))
    page = client.get(f"/ask/requests/{action.id}/")
    assert "Which <order>?" in text_of(page)
    assert "They ask a lot." not in text_of(page)

    page = followed(client, submit(client, page, "answering", answer="Order 7."))
    assert world.fresh(action).state == "pending"
    assert "You Order 7." in text_of(page)
    reviewed = text_of(signed_in(world.senior).get(f"/actions/{action.id}/"))
    assert "clerk answered (unverified)" in reviewed
    assert "Ask clerk" in reviewed
    page = followed(client, submit(client, page, "withdrawing", step="withdraw"))
    assert "clerk withdrew it." in text_of(page)
    assert world.fresh(action).state == "cancelled"


def test_what_has_been_sent_cannot_be_withdrawn(world, client):
    action, page = staged(world, client)
    world.run(world.approve(action, by=world.senior))
    reply = submit(client, page, "withdrawing", step="withdraw")
    assert reply.status_code == 409
    assert "It is done." in text_of(reply)


def test_a_permit_is_for_one_person_and_the_tools_it_names(world, client):
    action, _ = staged(world, client)
    other = permitted(world.analyst2, "tag_transaction")
    for address in (FORM, f"{FORM}upload/", f"{FORM}template/"):
        assert other.get(address).status_code == 403
    assert other.get(f"/ask/requests/{action.id}/").status_code == 404
    assert action.title not in text_of(other.get("/ask/"))
    assert "Requests" not in text_of(signed_in(world.senior).get("/controls/"))


def test_someone_who_only_asks_is_invited_or_added_with_no_role(world, monkeypatch):
    admin = signed_in(world.admin)
    both = admin.post("/manage/people/invite/", {"name": "cy", "no_role": "on", "roles": "admin"})
    assert "or else “No role”" in text_of(both)
    admin.post("/manage/people/invite/", {"name": "cy", "no_role": "on"})
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD))
    with pytest.raises(CommandError, match="or else --no-role"):
        call_command("user", "add", "di", "--password-stdin")
    call_command("user", "add", "di", "--no-role", "--password-stdin")
    assert [User.objects.get(username=name).roles for name in ("cy", "di")] == [[], []]


def test_an_admin_gives_and_takes_permits(world):
    admin, analyst = signed_in(world.admin, enforce_csrf_checks=True), signed_in(world.analyst)
    tools = ["refund_payment", "tag_transaction"]
    assert submit(admin, admin.get(PERMITS), "give", person="analyst").status_code == 422
    page = followed(admin, submit(admin, admin.get(PERMITS), "give", person="analyst", tools=tools))
    assert "admin cannot approve what is asked for in the console" in text_of(page)
    assert analyst.get(FORM).status_code == 200
    their_page = text_of(admin.get(f"/manage/people/{world.analyst.pk}/"))
    assert "Can connect to No agent May ask for refund_payment, tag_transaction" in their_page

    submit(admin, page, "withdraw/", tool="refund_payment")
    assert analyst.get(FORM).status_code == 403
    assert analyst.get("/ask/tools/tag_transaction/").status_code == 200
    events = Event.objects.filter(type__startswith="agent.permit").order_by("id")
    assert [describe(event) for event in events] == [
        "admin let analyst ask in the console for refund_payment, tag_transaction.",
        "admin stopped analyst from asking in the console for refund_payment.",
    ]
