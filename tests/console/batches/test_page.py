import re
from dataclasses import replace

from approvals.batches import checking
from approvals.batches.receiving import Item
from approvals.lifecycle.deciding import amending
from approvals.models import Approval
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    mixed,
    paid_out,
    refund_item,
    sent,
    states_of,
    tended,
)
from tests.console.review.reading import listed, signed_in, submit, text_of


def url(batch, more=""):
    return f"/batches/{batch.id}/{more}"


def poll(client, batch, page):
    name, value = re.search(r'id="version" name="(\w+)" value="(\w+)"', page.text).groups()
    return client.get(url(batch, "live/"), {name: value})


def test_the_page_says_what_one_decision_covers_and_why_the_rest_is_left_out(world, analyst):
    batch = mixed(world)
    page = analyst.get(url(batch))
    text = text_of(page)
    assert "Clean 3 rows €10.00 $51.00 In the queue 1 row $25.50 Refused 2 rows" in text
    assert "Possible duplicate 1 Row 2" in text
    assert f"Unknown payment 1 Row 5 {batch.rows.get(number=5).message}" in text
    assert "Approve 3 rows for €10.00 + $51.00" in text

    assert submit(analyst, page, "decide", decision="approve").url == url(batch)
    assert "Applying the decision of analyst 0 of 3" in text_of(analyst.get(url(batch)))
    assert states_of(paid_out(tended(batch)))[:4] == ["succeeded", "pending", *["succeeded"] * 2]
    text = text_of(analyst.get(url(batch)))
    assert "analyst approved 3 rows" in text
    assert "Rows wait in the queue" in text


def test_a_rejection_needs_a_reason_and_keeps_what_was_typed(world, analyst):
    batch = mixed(world)
    page = analyst.get(url(batch))
    assert submit(analyst, page, "decide", decision="reject").status_code == 422
    both = submit(analyst, page, "decide", decision="approve", code="duplicate", reason="March")
    assert "Nothing was decided" in text_of(both)
    assert "March</textarea>" in both.text
    submit(analyst, both, "decide", decision="reject", reason="Wrong month.")
    assert states_of(tended(batch))[:4] == ["rejected", "pending", "rejected", "rejected"]
    assert "Rejected Wrong month." in text_of(analyst.get(url(batch)))


def test_a_rule_that_wants_the_amount_typed_gets_each_currencys_total(world, analyst):
    world.configure(
        '[[rules]]\nname = "Big"\nover = { USD = "30", EUR = "30" }\nconfirm = ["amount"]'
    )
    batch = checked(
        world, [*(refund_item(world) for _ in "ab"), refund_item(world, None, 5, "EUR")]
    )
    page = analyst.get(url(batch))
    typed = {"decision": "approve", "typed_amount_USD": "51"}
    assert "Type the total in EUR" in text_of(submit(analyst, page, "decide", **typed))
    submit(analyst, page, "decide", **typed, typed_amount_EUR="0.05")
    assert states_of(tended(batch)) == ["approved"] * 3


def test_whoever_uploaded_follows_and_stops_it_but_cannot_approve(world, analyst):
    clerk = world.person("clerk")
    own, clerks = (
        mixed(world, caller=replace(world.caller, key=None, person=person))
        for person in (world.analyst, clerk)
    )
    page = analyst.get(url(own))
    assert "someone else approves it. Who can: analyst2, senior." in text_of(page)
    assert 'value="approve"' not in page.text
    assert submit(analyst, page, "decide", decision="approve").status_code == 403
    assert not Approval.objects.exists()

    client = signed_in(clerk)
    assert client.get(url(own)).status_code == 403
    page = client.get(url(clerks))
    assert "/actions/" not in page.text
    assert "duplicate" not in text_of(page).lower()
    submit(client, page, "stop", decision="stop")
    assert states_of(tended(clerks))[:4] == ["cancelled"] * 4
    assert "clerk stopped the batch" in text_of(client.get(url(clerks)))
    assert signed_in(world.compliance).post(url(own), {"decision": "stop"}).status_code == 403


def test_the_page_follows_the_checking_but_never_swaps_a_decision(world, analyst):
    batch = sent(world, [refund_item(world) for _ in range(3)])
    checking.check_some(batch)
    page = analyst.get(url(batch))
    assert "Checking rows 1 of 3" in text_of(page)
    assert poll(analyst, batch, page).status_code == 204
    tended(batch)
    page = poll(analyst, batch, page)
    assert "Approve 3 rows for $76.50" in text_of(page)
    assert poll(analyst, batch, page).status_code == 204

    world.reject(actions_of(batch)[0])
    assert text_of(poll(analyst, batch, page)).startswith("This batch has changed")


def test_rows_are_paged_grouped_and_searched(world, analyst):
    batch = mixed(world)
    euros = actions_of(batch)[3]
    for query, numbers in [
        ({"show": "refused"}, "56"),
        ({"show": "clean"}, "134"),
        ({"show": "nonsense"}, "123456"),
        ({"q": "row 2"}, "2"),
        ({"q": euros.customer_id.upper()}, "4"),
        ({"q": "€10"}, "4"),
        ({"q": "txn_miss"}, "5"),
        ({"q": "txn_miss", "show": "clean"}, ""),
        ({"q": "%\0'²"}, ""),
    ]:
        assert listed(analyst.get(url(batch), query)) == list(numbers), query

    long = sent(world, [Item(f"key-{n}", {"note": "<b>"}) for n in range(51)])
    page = analyst.get(url(long), {"show": "unchecked"})
    assert "&lt;b&gt;" in page.text
    following = re.search(r'rel="next" href="([^"#]+)', page.text)[1].replace("&amp;", "&")
    assert listed(analyst.get(url(long, following))) == ["51"]


def test_a_row_that_a_reviewer_lowered_counts_at_its_new_amount(world, analyst):
    batch = checked(world, [refund_item(world), refund_item(world)])
    first = actions_of(batch)[0]
    lowered = amending.amend(first.id, by=world.senior, digest=first.digest, amount=1000)
    world.run(world.approve(lowered))
    page = analyst.get(url(paid_out(approved(batch, world.analyst))), {"show": "succeeded"})
    assert "Succeeded 2 rows $35.50" in text_of(page)
    assert listed(page) == ["1", "2"]


def test_the_list_says_where_each_batch_stands_and_can_be_searched(world, analyst):
    done = paid_out(approved(checked(world, [refund_item(world)], name="May.csv"), world.analyst))
    waiting = mixed(world)
    page = analyst.get("/batches/")
    assert listed(page) == [waiting.id, done.id]
    assert "6 €10.00 $76.50 Waiting for a decision 1 in the queue" in text_of(page)
    assert listed(analyst.get("/batches/?view=open")) == [waiting.id]
    for text in ("may", f"https://example.com/batches/{done.id}/"):
        assert listed(analyst.get("/batches/", {"q": text})) == [done.id]
