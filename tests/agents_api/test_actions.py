import pytest

from approvals.access.agents import create_agent
from approvals.lifecycle.deciding import decisions
from approvals.models import Action, Event
from tests.agents_api.clients import CASE, Rest, events, refund


def test_a_staged_refund_waits_for_a_person_and_is_then_paid(world, rest, office):
    staged = rest.stage("refund_payment", refund(world.payment(16589, currency="GBP")))
    action = staged.json()

    assert staged.status_code == 201
    assert staged["Location"] == f"/api/v1/actions/{action['id']}"
    assert (action["state"], action["done"], action["decision"]) == ("pending", False, None)
    assert "£25.50" in action["title"]

    world.run(world.approve(Action.objects.get()))
    paid = rest.get(f"actions/{action['id']}").json()

    assert (paid["state"], paid["done"]) == ("succeeded", True)
    assert paid["decision"]["outcome"] == "approved"
    assert [paid["result"]["reference"]] == [made["reference"] for made in office.refunds]


@pytest.mark.parametrize("spelling", ['a "b" é', ' a "b" é ', r'"a \"b\" é"'])
def test_the_same_key_replays_however_the_header_spells_it(world, rest, spelling):
    arguments = refund(world.payment(16589, currency="GBP"))
    first = rest.stage("refund_payment", arguments, key='a "b" é'.encode().decode("latin-1"))
    again = rest.stage("refund_payment", arguments, key=spelling.encode().decode("latin-1"))

    assert (first.status_code, again.status_code) == (201, 200)
    assert again["Idempotent-Replayed"] == "true"
    assert again.json() == first.json()


def test_a_refusal_is_a_problem_that_says_what_to_fix(world, rest):
    response = rest.stage("refund_payment", refund(world.payment(2000, currency="GBP")))

    assert response.status_code == response.json()["status"] == 422
    assert response["Content-Type"] == "application/problem+json"
    assert response.json()["refundable"] == 2000
    assert "£20.00" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "key", "status", "named"),
    [
        ({"tool": "refund_payment"}, None, 400, "Idempotency-Key"),
        ({"arguments": {}}, "k", 422, "tool"),
        ({"tool": 7}, "k", 422, "tool"),
        ({"tool": "refund_payment", "args": {}}, "k", 422, "args"),
        ({"tool": "refund\x00"}, "k", 422, "tool"),
        ({"tool": "refund_payment", "\ud800": 1}, "k", 422, "surrogate"),
        ({"tool": "refund_payments"}, "k", 403, "refund_payment?"),
        ({"tool": "lookup_transaction"}, "k", 422, "read"),
        ({"tool": "refund_payment", "arguments": [1]}, "k", 422, "arguments"),
        ({"tool": "refund_payment", "arguments": {"reason": "\ud800"}}, "k", 422, "reason"),
        (b"{", "k", 400, "JSON"),
        (b"[" * 2_000_000, "k", 413, "bytes"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_each_refusal_names_its_cause_and_is_recorded_once(rest, body, key, status, named):
    response = rest.post("actions", body, key)

    assert response.status_code == status
    assert named in response.json()["detail"]
    [event] = events("call.refused")
    assert (event.agent, event.detail["code"]) == ("support-bot", response.json()["code"])


def test_a_large_refused_request_is_cut_and_a_card_in_a_small_one_is_masked(rest):
    rest.post("actions", {"padding": "x" * 500_000}, "k")
    problem = rest.post("actions", {"4242 4242 4242 4242": "4242424242424242"}, "k").json()

    large, small = events("call.refused")
    assert len(large.personal.canonical) < 10_000
    assert "4242424242424242" not in (small.personal.canonical + str(problem)).replace(" ", "")


def test_preview_says_what_would_happen_and_stages_nothing(world, rest):
    payment = world.payment(3000, currency="GBP")

    def preview(tool, arguments):
        body = {"tool": tool, "arguments": arguments, "case": CASE}
        return rest.post("actions/preview", body).json()

    reviewed = preview("refund_payment", refund(payment))
    applied = preview("tag_transaction", {"transaction_id": payment, "tag": "seen"})
    too_much = preview("refund_payment", refund(payment, 3001))

    assert (reviewed["outcome"], reviewed["approvals_needed"]) == ("reviewed", 1)
    assert (applied["outcome"], too_much["outcome"]) == ("applied", "refused")
    assert "£30.00" in too_much["why"]
    assert not Action.objects.exists()
    assert len(events("call.previewed")) == 3


def test_an_agent_answers_a_question_and_withdraws_its_action(world, rest):
    action = world.refund(world.payment(5000), 100)
    decisions.ask(action.id, by=world.analyst, digest=action.digest, question="Which jars?")

    answered = rest.post(f"actions/{action.id}/answer", {"answer": "The honey."}).json()
    unasked = rest.post(f"actions/{action.id}/answer", {"answer": "And the jam."})
    cancelled = rest.post(f"actions/{action.id}/cancel").json()

    assert answered["state"] == "pending"
    assert [(q["question"], q["answer"]) for q in answered["questions"]] == [
        ("Which jars?", "The honey.")
    ]
    assert unasked.status_code == 409
    assert (cancelled["state"], cancelled["done"]) == ("cancelled", True)


def test_another_agents_action_is_like_one_that_does_not_exist(world):
    action = world.refund(world.payment(5000), 100)
    other = Rest(create_agent("other", grants=["refund_payment"], by=None)[1])

    assert other.get(f"actions/{action.id}").status_code == 404
    assert other.post(f"actions/{action.id}/cancel").status_code == 404
    assert other.post(f"actions/{action.id}/answer", {"answer": "Yes."}).status_code == 404
    assert other.get("actions").json() == {"items": [], "next_cursor": None}
    assert len(events("call.refused")) == 3


def test_the_list_pages_newest_first_and_filters(world, rest):
    first, second = world.payment(5000), world.payment(5000)
    ids = [world.refund(first if n < 4 else second, 100 + n).id for n in range(5)]
    rest.post(f"actions/{ids[0]}/cancel")

    def listed(**query):
        page = rest.get("actions", limit=2, **query).json()
        rest_of_it = (
            listed(**query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        )
        return [item["id"] for item in page["items"]] + rest_of_it

    assert listed() == ids[::-1]
    assert listed(state="open") == ids[:0:-1]
    assert listed(state="Cancelled") == ids[:1]
    assert listed(target=second) == ids[4:]


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("actions", {"limit": "0"}),
        ("actions", {"limit": "many"}),
        ("actions", {"state": "paid"}),
        ("actions", {"cursor": "nonsense"}),
        ("actions", {"cursor": "\x00"}),
        ("actions", {"status": "pending"}),
        ("actions/act_1", {"wait": "-1"}),
        ("actions/act_1", {"wait": "nan"}),
    ],
)
def test_a_bad_query_names_its_parameter(rest, path, query):
    response = rest.get(path, **query)

    assert response.status_code == 422
    assert next(iter(query)) in response.json()["detail"]


def test_only_a_look_that_shows_something_new_is_logged(world, rest):
    action = world.refund(world.payment(5000), 100)

    def events_from_looking():
        before = Event.objects.count()
        for _ in range(3):
            rest.get(f"actions/{action.id}"), rest.get("actions"), rest.get("tools")
        return list(Event.objects.order_by("id")[before:])

    assert [event.type for event in events_from_looking()] == ["call.menu"]
    world.approve(action)
    [event] = events_from_looking()
    assert (event.action_id, event.detail["states"]) == (action.id, {action.id: "approved"})
    assert events_from_looking() == []


def test_unknown_routes_and_methods_are_problems_too(rest):
    missing, wrong = rest.post("actions/"), rest.client.delete("/api/v1/actions")

    assert (missing.status_code, missing.json()["code"]) == (404, "no_such_route")
    assert (wrong.status_code, wrong.json()["code"]) == (405, "method_not_allowed")
    assert set(wrong["Allow"].split(", ")) == {"GET", "POST"}
    assert rest.get("actions", a=range(2000)).json()["code"] == "invalid_arguments"
    assert rest.get("actions/%00").json()["code"] == "invalid_arguments"
    assert rest.post("reads/%00%ff").json()["code"] == "tool_not_listed"


def test_the_list_finds_an_action_by_either_id_of_its_payment(world, rest):
    world.stripe.add_payment("ch_1", 10000, "GBP", "cus_1", payment_intent="pi_1")
    action = rest.stage("refund_payment", refund("pi_1")).json()

    assert [rest.get("actions", target=id).json()["items"] for id in ("pi_1", "ch_1")] == [
        [action]
    ] * 2
