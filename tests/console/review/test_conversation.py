"""What people and the agent write to each other arrives whole, and outlives a lowering."""

import pytest

from approvals.agents.agent_view import view_of
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import amending, decisions, teamwork
from approvals.models import EventPersonal, Remark
from approvals.values.errors import Conflict
from tests.console.review.reading import decide, submit, text_of, url

CONTACTS = "RMA 555-123-4567. Write to returns@shop.example.com"
CARD = "4242 4242 4242 4242"


def read_by_agent(world, action):
    return view_of(world.fresh(action))


def ask(world, action, question):
    decisions.ask(action.id, by=world.analyst, digest=action.digest, question=question)


def lower(world, action, amount, reason):
    by = {"by": world.senior, "digest": action.digest}
    return amending.amend(action.id, amount=amount, reason=reason, **by)


@pytest.mark.parametrize("verb", ["reject", "ask", "stop", "lower"])
def test_contact_details_reach_the_agent_and_a_masked_card_is_shown_to_its_writer(
    world, analyst, verb
):
    world.configure('[[rules]]\nname = "Cooling off"\nhold = "10m"')
    action, typed = world.refund(), f"{CONTACTS}, not {CARD}"
    if verb == "lower":
        page = submit(analyst, analyst.get(url(action)), "amend/", lower_amount=5, why_lower=typed)
        submit(analyst, page, "amend/")
    elif verb == "stop":
        stopped = submit(analyst, analyst.get(url(world.approve(action))), "stop", why_stop=typed)
        page = analyst.get(stopped.url)
    else:
        page = analyst.get(decide(analyst, action, verb, reason=typed).url)

    read = f"{CONTACTS}, not [card ending 4242]"
    assert read in read_by_agent(world, action).model_dump_json()
    assert (f"The agent reads {read}" if verb == "lower" else f"sees: “{read}”") in text_of(page)
    assert not Remark.objects.filter(text__contains=CARD).exists()
    assert not EventPersonal.objects.filter(canonical__contains=CARD).exists()


def test_a_rules_reason_for_denying_reaches_the_agent_whole(world):
    action = world.refund()
    world.configure(f'[[rules]]\nname = "Closed"\ndeny = "{CONTACTS}"')
    assert CONTACTS in read_by_agent(world, action).error.message


def test_notes_questions_the_claim_and_each_reason_follow_a_lowering(world, analyst):
    first = world.refund()
    teamwork.claim(first.id, by=world.analyst2)
    teamwork.add_note(first.id, by=world.analyst, text="Called the shop.")
    ask(world, first, "Which jars?")
    requests.answer(world.caller, first.id, "The blue ones.")
    third = lower(world, lower(world, first, 2000, "Not the lids."), 1000, "Only one jar.")

    page = text_of(analyst.get(url(third)))
    for kept in ("Called the shop.", "Which jars?", "The blue ones.", "Not the lids."):
        assert kept in page
    assert "With analyst2" in page
    view = read_by_agent(world, third)
    assert (view.state, view.amended_because) == ("pending", "Only one jar.")
    assert [(q.question, q.answer) for q in view.questions] == [("Which jars?", "The blue ones.")]
    assert read_by_agent(world, first).decision.reason == "Not the lids."
    assert "Called" not in view.model_dump_json()


@pytest.mark.parametrize("version", [0, 1, 2])
def test_an_open_question_is_answered_by_any_id_of_the_request(world, version):
    first = world.refund()
    ask(world, first, "Which jars?")
    second = lower(world, first, 2000, "")
    third = lower(world, second, 1000, "")
    assert read_by_agent(world, third).state == "needs_info"

    known = (first, second, third)[version]
    for _retry in range(2):
        answered = requests.answer(world.caller, known.id, "The blue ones.")
        assert (answered.id, answered.state) == (third.id, "pending")
    assert [q.answer for q in read_by_agent(world, known).questions] == ["The blue ones."]
    with pytest.raises(Conflict, match="No question is open"):
        requests.answer(world.caller, known.id, "The red ones.")
