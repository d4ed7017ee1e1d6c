import pytest

from approvals.compliance.erasure import request_erasure
from approvals.models import Action
from approvals.values.actors import SHELL
from tests.approvals.lifecycle.editing import credit, edited, parcel, shop  # noqa: F401
from tests.console.review.filling import filled_in
from tests.console.review.reading import signed_in, text_of, url

pytestmark = pytest.mark.usefixtures("shop")


def form_for(client, action, **typed):
    page = client.get(url(action, "edit/")).content.decode()
    typed = {f"arguments.{name.replace('__', '.')}": value for name, value in typed.items()}
    return filled_in(page) | {"why_edit": "They <b>moved</b> house."} | typed


def post(client, action, form):
    return client.post(url(action, "edit/"), form)


def test_only_what_is_editable_changes_whatever_is_posted_and_twice_is_once(world, analyst):
    original = parcel(world)
    smuggled = {"carrier": "courier", "order_id": "ord_2", "address__country": "BE", "more": "x"}
    form = form_for(analyst, original, address__street="Lane 12", **smuggled)

    first, second = post(analyst, original, form), post(analyst, original, form)

    new = Action.objects.get(amends=original)
    assert new.arguments == original.arguments | {"address": {"street": "Lane 12", "country": "NL"}}
    assert first.url.startswith(url(new))
    assert (second.url, Action.objects.count()) == (first.url, 2)


def test_the_pages_say_who_changed_what_and_why(world, analyst, senior):
    original = credit(world)
    post(analyst, original, form_for(analyst, original, amount="40"))
    first = Action.objects.get(amends=original)
    last = edited(first, world.analyst2, "Wrong order.", order_id="ord_2", amount=3000)

    text = text_of(senior.get(url(last)))
    for words in ("Edited by analyst (1 of 2)", "They <b>moved</b> house.", "$25.00 $40.00"):
        assert words in text
    for words in ("Edited by analyst2 (2 of 2)", "Wrong order.", "ord_1 ord_2", "$40.00 $30.00"):
        assert words in text
    assert "lowered" not in text
    assert 'value="approve"' not in analyst.get(url(last)).content.decode()
    assert "Your edit" in text_of(analyst.get("/"))
    assert "Replaced by an edit" in text_of(senior.get(url(original)))
    auditor = signed_in(world.compliance)
    assert "Editors analyst, analyst2" in text_of(auditor.get(f"/audit/actions/{last.id}/"))
    assert "analyst edited amount, so" in text_of(auditor.get(f"/audit/actions/{original.id}/"))


def test_an_erased_edit_still_says_who_made_it(world, senior):
    new = edited(parcel(world), world.analyst, address={"street": "Lane 12"})
    assert "Quay 7 Lane 12" in text_of(senior.get(url(new)))
    world.reject(new)
    request_erasure("cus_1", by=SHELL)

    text = text_of(senior.get(url(new)))
    assert "Edited by analyst" in text
    assert "What was changed has been erased." in text
    assert "Lane 12" not in text


def test_a_refused_edit_says_why_and_keeps_what_was_typed(world, analyst, shop):  # noqa: F811
    action = credit(world)
    for typed, status, words in (
        ({"amount": "lots"}, 422, "Correct what is marked"),
        ({"amount": "100.01"}, 422, "more than is available"),
        ({"order_id": "ord_3"}, 403, "another customer"),
        ({}, 422, "Nothing was changed"),
    ):
        form = form_for(analyst, action, **typed)
        reply = post(analyst, action, form)
        assert (reply.status_code, words in text_of(reply)) == (status, True), typed
        assert filled_in(reply.content.decode())["why_edit"] == form["why_edit"]

    form = form_for(analyst, action, amount="30")
    world.reject(action, world.senior)
    reply = post(analyst, action, form)
    assert "senior already rejected this" in text_of(reply)
    assert filled_in(reply.content.decode())["arguments.amount"] == "30"
    assert "no longer waiting" in text_of(analyst.get(url(action, "edit/"), follow=True))
    assert Action.objects.count() == 1


def test_a_tool_with_nothing_editable_offers_no_edit(world, analyst):
    refund = world.refund()
    assert url(refund, "edit/") not in analyst.get(url(refund)).content.decode()
    assert "is listed as editable" in text_of(analyst.get(url(refund, "edit/"), follow=True))
