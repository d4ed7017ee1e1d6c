from approvals.lifecycle.asking.staging import stage
from approvals.values.ties import Ties
from tests.agents_api.clients import refund
from tests.console.review.reading import listed, text_of, url


def tied(world, key="key/881", **ties):
    arguments = refund(world.payment(), 500, "USD")
    return stage(
        world.caller,
        idempotency_key=key,
        tool="refund_payment",
        arguments=arguments,
        case="Why.",
        ties=Ties(**ties),
    )[0]


def test_search_finds_an_action_by_its_thread_key_and_metadata(world, analyst):
    action, _ = tied(world, thread="#Ticket 881", metadata={"run": "r-é7"}), world.refund()
    for text in ("ticket 88", "r-é7"):
        assert listed(analyst.get("/", {"q": text})) == [action.id]
    world.reject(action)

    for query in ({"q": "#Ticket 881"}, {"q": "key/881"}, {"view": "all", "thread": "#Ticket 881"}):
        assert listed(analyst.get("/", query)) == [action.id]


def test_the_page_shows_them_as_text_and_says_what_it_waits_for(world, analyst):
    first = world.refund()
    action = tied(world, thread="<b>881</b>", metadata={"items": "<i>two</i>"}, after=first.id)

    page = text_of(analyst.get(url(action)))
    for words in ("<b>881</b>", "items <i>two</i>", "key/881"):
        assert words in page
    assert f"Sent only once this has succeeded: {first.title}" in page
    page = text_of(analyst.get(url(world.approve(action))))
    assert f"It is sent once {first.title} has succeeded" in page
    assert "Stop this action" in page
