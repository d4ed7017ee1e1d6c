from tests.approvals.batches.sending import actions_of, approved, mixed
from tests.console.review.reading import listed, text_of, url


def test_one_line_stands_for_a_batchs_clean_rows_and_the_others_are_listed(world, analyst):
    batch, everyday = mixed(world, name="March"), world.refund()
    first, twin, third, euros, *_ = actions_of(batch)
    page = analyst.get("/")
    assert listed(page) == [twin.id, everyday.id]
    assert "March : 3 rows for €10.00 + $51.00 wait for one decision" in text_of(page)
    assert analyst.get("/next/").url == url(twin)
    assert listed(analyst.get("/", {"batch": batch.id})) == [twin.id]
    assert listed(analyst.get("/", {"view": "waiting", "q": third.target})) == [third.id]
    assert len(listed(analyst.get("/", {"q": f"https://example.com/batches/{batch.id}/"}))) == 4

    text = text_of(analyst.get(url(euros)))
    assert "Row 4 of the batch “March” , which one decision covers" in text
    assert "Rules and limits see its total of $76.50" in text_of(analyst.get(url(first)))

    approved(batch, world.analyst)
    page = analyst.get("/?view=running")
    assert listed(page) == []
    assert "3 rows for €10.00 + $51.00 are in line to be sent" in text_of(page)
