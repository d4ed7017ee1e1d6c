"""A thread's writes as one case."""

import pytest

from approvals.lifecycle.deciding.amending import amend
from approvals.models import Approval, Event
from tests.console.review.reading import signed_in, text_of, url
from tests.console.review.threads import refund_in, say

RULE = '[[rules]]\nname = "Careful"\ntools = ["refund_payment"]\nwhen = "total == 2550"\n'


def form_of(page):
    """The hidden fields stand beside each write, and name their form."""
    fields = {"csrfmiddlewaretoken": str(page.context["csrf_token"]), "confirm": "yes"}
    for write in page.context["writes"]:
        id = write.action.id
        fields |= {f"digest:{id}": write.action.digest, f"seen:{id}": write.seen}
        fields[f"decision:{id}"] = "leave"
    return fields


def choose(action, decision, **typed):
    return {f"{name}:{action.id}": text for name, text in {"decision": decision, **typed}.items()}


def confirm(client, action, choices, page=None):
    page = page or client.get(url(action, "thread/"))
    return client.post(url(action, "thread/"), form_of(page) | choices)


def states(world, *actions):
    return [world.fresh(action).state for action in actions]


def test_the_case_and_the_queue_hold_only_this_threads_writes(world, analyst):
    first, _, _ = refund_in(world), refund_in(world, 1000), refund_in(world, 700, "EUR")
    world.reject(refund_in(world, 9900))
    refund_in(world, thread="another")
    refund_in(world, caller=world.add_agent("other-bot")[2])

    text = text_of(analyst.get(url(first, "thread/")))
    assert "4 writes in one thread" in text
    assert "Going out €7.00 + $35.50" in text
    queue = text_of(analyst.get("/"))
    assert [f"{n} of 4 in ticket-881" in queue for n in (1, 2, 3)] == [True] * 3
    assert queue.count(" in ticket-881") == 3
    assert "Write 1 of 4: review them together" in text_of(analyst.get(url(first)))


def test_one_confirmation_decides_each_and_sending_it_again_adds_nothing(world, analyst):
    actions = first, second, _ = [refund_in(world) for _ in range(3)]
    say(world, "user: All three, please.")
    page = analyst.get(url(first, "thread/"))
    form = form_of(page) | choose(first, "approve") | choose(second, "reject", code="duplicate")
    done, again = (analyst.post(url(first, "thread/"), form) for _ in range(2))

    told = "Write 1 : you approved it. Write 2 : you rejected it. Write 3 : left undecided."
    assert told in text_of(done)
    assert told in text_of(again)
    from_a_script = form | {"csrfmiddlewaretoken": analyst.cookies["csrftoken"].value}
    assert "analyst already approved" in text_of(analyst.post(url(first, "thread/"), from_a_script))
    assert states(world, *actions) == ["approved", "rejected", "pending"]
    decisions = Event.objects.filter(type__in=["action.approval_given", "action.rejected"])
    assert [event.detail["transcript"]["version"] for event in decisions] == [1, 1]


@pytest.mark.parametrize(
    ("rule", "typed", "code"),
    [
        ('warn = "Look again."', {}, "reason_required"),
        ('confirm = ["amount"]', {"typed_amount": "25"}, "amount_mismatch"),
        ('confirm = ["second_factor"]', {}, "second_factor_required"),
        ('role = "senior"', {}, "role_required"),
        ("approvals = 1", {"digest": "another"}, "stale_page"),
        ("approvals = 1", {"seen": "forged"}, "stale_page"),
    ],
)
def test_each_write_meets_the_rules_of_a_single_decision(world, analyst, rule, typed, code):
    world.configure(RULE + rule)
    plain, strict = refund_in(world, 100), refund_in(world)
    reply = confirm(analyst, plain, choose(plain, "approve") | choose(strict, "approve", **typed))

    assert states(world, plain, strict) == ["approved", "pending"]
    assert Event.objects.get(type="decision.refused").detail["code"] == code
    assert "1 decision was recorded, and 1 refused." in text_of(reply)


def test_a_refused_decision_keeps_what_was_typed(world, analyst):
    world.configure(RULE + 'confirm = ["amount"]')
    action = refund_in(world)
    reply = confirm(analyst, action, choose(action, "approve", reason="Saw the photo."))
    assert reply.status_code == 422
    assert "Saw the photo." in text_of(reply)
    assert 'value="approve" checked' in reply.content.decode()


def test_a_write_that_was_replaced_meanwhile_is_not_approved(world, analyst):
    action = refund_in(world)
    page = analyst.get(url(action, "thread/"))
    lower = amend(action.id, by=world.senior, digest=action.digest, amount=100)
    reply = confirm(analyst, action, choose(action, "approve"), page)
    assert "senior already amended this" in text_of(reply)
    assert states(world, lower) == ["pending"]


def test_nothing_is_decided_without_the_button_the_role_or_the_thread(world, analyst):
    action, outsider = refund_in(world), world.refund()
    page = analyst.get(url(action, "thread/"))
    form = form_of(page) | choose(action, "approve")
    unconfirmed = {name: value for name, value in form.items() if name != "confirm"}

    assert analyst.post(url(action, "thread/"), unconfirmed).status_code == 200
    assert signed_in(world.compliance).post(url(action, "thread/"), form).status_code == 403
    assert confirm(analyst, action, form | choose(outsider, "approve")).status_code == 400
    assert confirm(analyst, action, choose(action, "ask")).status_code == 400
    assert not Approval.objects.exists()


def test_an_open_case_hears_of_a_new_write_and_of_a_new_transcript(world, analyst):
    action = refund_in(world)
    asked = {"version": analyst.get(url(action, "thread/")).context["version"]}

    def news():
        return text_of(analyst.get(url(action, "thread/live/"), asked))

    assert "changed" not in news()
    refund_in(world)
    assert "The undecided writes or their facts have changed" in news()
    say(world, "user: Wait.")
    assert "The conversation has changed" in news()


def test_both_pages_say_what_an_approved_write_waits_for(world, analyst):
    first, second = refund_in(world), refund_in(world, 1000)
    assert "1 earlier write is undecided" in text_of(analyst.get(url(second)))
    world.run(world.approve(second))

    assert "Approved, and waiting its turn." in text_of(analyst.get(url(second)))
    assert "Waits for write 1" in text_of(analyst.get(url(first, "thread/")))
    assert "will be sent even if you reject this one" in text_of(analyst.get(url(first)))


def test_a_write_that_came_back_after_a_failure_says_why(world, analyst):
    first, second = refund_in(world), refund_in(world, 1000)
    confirm(analyst, first, choose(first, "approve") | choose(second, "approve"))
    world.office.always_reply("execute", {"status": "failed", "message": "Declined."})
    assert [world.run(action).state for action in (first, second)] == ["failed", "pending"]

    text = text_of(analyst.get(url(first, "thread/")))
    assert "Earlier write failed. An earlier write of its thread had no effect." in text
    assert "Going out $10.00" in text
