from approvals.lifecycle.asking.requests import answer
from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.models import Action
from tests.console.review.reading import decide, signed_in, submit, text_of, url

TWO_APPROVERS = '[[rules]]\nname = "Large refunds"\nover = { USD = "50.00" }\napprovals = 2\n'


def test_approving_records_what_was_on_the_screen_and_opens_the_next_action(world, analyst):
    first, second = world.refund(), world.refund()
    reply = decide(analyst, first, "approve")
    assert reply.url == url(second, f"?decided={first.id}")
    given = next(e for e in world.events(first) if e.type == "action.approval_given")
    assert (given.actor, given.personal_detail["facts"]) == ("analyst", first.facts)
    assert f"{first.title} Approved" in text_of(analyst.get(reply.url))


def test_the_next_action_is_one_this_person_can_take_from_the_same_queue(world, analyst):
    world.configure(TWO_APPROVERS)
    earliest, current = world.refund(), world.refund()
    teamwork.claim(world.refund().id, by=world.analyst2)
    world.approve(world.refund(amount=9000))
    world.refund(amount=2550, currency="EUR")
    reply = decide(analyst, current, "approve", "?amount=under+100+USD")
    assert reply.url == url(earliest, f"?amount=under+100+USD&decided={current.id}")
    last = decide(analyst, earliest, "approve", "?amount=under+100+USD")
    assert last.url.startswith(url(earliest))


def test_a_missing_empty_false_or_doubled_decision_is_refused(world, analyst):
    action = world.refund()
    for decision in ([], "", "false", ["reject", "approve"]):
        reply = decide(analyst, action, decision, reason="Half a thought")
        assert reply.status_code == 422
        assert "No decision was given" in text_of(reply)
        assert "Half a thought" in text_of(reply)
    assert world.fresh(action).state == "pending"


def test_rejecting_takes_a_preset_or_a_written_reason(world, analyst):
    written, preset = world.refund(), world.refund()
    assert decide(analyst, written, "reject").status_code == 422
    decide(analyst, written, "reject", reason="Outside the return window.")
    decide(analyst, preset, "reject", code="duplicate")
    assert "Rejected by analyst. Nothing was sent." in text_of(analyst.get(url(written)))
    assert "Outside the return window." in text_of(analyst.get(url(written)))
    assert world.fresh(preset).reason_code == "duplicate"


def test_approving_with_a_reason_to_reject_chosen_decides_nothing(world, analyst):
    action = world.refund()
    assert decide(analyst, action, "approve", code="duplicate").status_code == 422
    assert world.fresh(action).state == "pending"


def test_approving_from_an_old_tab_says_who_decided_and_when(world, analyst):
    action = world.refund()
    old_tab = analyst.get(url(action))
    rejected = world.reject(action, by=world.analyst2)
    reply = submit(analyst, old_tab, "decide", decision="approve", reason="Looks fine")
    assert reply.status_code == 409
    assert f"analyst2 already rejected this, on {rejected.decided_at.day} " in text_of(reply)
    assert "You had written: Looks fine" in text_of(reply)
    assert world.run(action).state == "rejected"


def test_a_duplicate_stands_beside_the_earlier_action_and_takes_a_reason(world, analyst):
    payment = world.payment()
    world.paid_refund(payment, summary="First time round.")
    twin = world.refund(payment)
    page = text_of(analyst.get(url(twin)))
    assert "The other action Succeeded" in page
    assert "First time round." in page
    assert decide(analyst, twin, "approve").status_code == 422
    assert decide(analyst, twin, "approve", reason="A second parcel.").status_code == 302


def test_a_warning_that_came_after_the_page_was_drawn_must_be_seen_first(world, analyst):
    action = world.refund()
    page = analyst.get(url(action))
    world.office.open_dispute(action.target)
    refresh_facts(action.id)
    reply = submit(analyst, page, "decide", decision="approve", reason="Fine")
    assert reply.status_code == 409
    assert "Disputed Yes At staging: No" in text_of(reply)
    assert submit(analyst, reply, "decide", decision="approve", reason="Fine").status_code == 302


def test_the_owner_is_told_why_not_and_who_can_and_is_refused_anyway(world, analyst):
    _, _, caller = world.add_agent("own-bot", owner=world.analyst)
    action = world.refund(caller=caller)
    page = analyst.get(url(action))
    assert b'value="approve"' not in page.content
    assert "You own own-bot" in text_of(page)
    assert "Who can: analyst2, senior." in text_of(page)
    assert submit(analyst, page, "decide", decision="approve").status_code == 403


def test_one_person_cannot_give_both_approvals(world, analyst):
    world.configure(TWO_APPROVERS)
    action = world.refund(amount=9000)
    decide(analyst, action, "approve")
    page = text_of(analyst.get(url(action)))
    assert "1 of 2 approvals" in page
    assert "Rule Large refunds , configuration 2" in page
    assert decide(analyst, action, "approve").status_code == 403


def test_an_action_that_nobody_could_approve_says_so(world, analyst):
    world.configure('[[rules]]\nname = "Two seniors"\nrole = "senior"\napprovals = 2')
    action = world.refund()
    assert "Nobody can approve" in text_of(analyst.get("/"))
    assert "only senior may give one" in text_of(analyst.get(url(action)))


def test_compliance_and_admins_read_but_cannot_decide(world):
    action = world.refund()
    for person in (world.compliance, world.admin):
        client = signed_in(person)
        assert b'name="decision"' not in client.get(url(action)).content
        for decision in ("approve", "reject", "ask"):
            form = {"decision": decision, "digest": action.digest, "reason": "Why not"}
            assert client.post(url(action), form).status_code == 403
    assert world.fresh(action).state == "pending"


def test_a_rule_can_ask_for_the_amount_to_be_retyped(world, analyst):
    world.configure('[[rules]]\nname = "Retype"\nconfirm = "amount"')
    action = world.refund()
    assert "You typed $255.00" in text_of(decide(analyst, action, "approve", typed_amount="255"))
    assert decide(analyst, action, "approve", typed_amount=" $25,50").status_code == 302


def test_a_question_and_its_answer_are_on_the_page(world, analyst):
    action = world.refund()
    decide(analyst, action, "ask", reason="Which jars?")
    assert b'value="approve"' not in analyst.get(url(action)).content
    answer(world.caller, action.id, "The six blue ones.")
    page = text_of(analyst.get(url(action)))
    assert "analyst asked just now Which jars?" in page
    assert "answered (unverified) just now The six blue ones." in page


def test_a_lower_amount_is_read_back_before_it_counts(world, analyst):
    action = world.refund(amount=20000000, currency="IDR")
    page = analyst.get(url(action))
    unclear = submit(analyst, page, "amend/", lower_amount="150.000")
    assert "write 150000 or 150.00" in text_of(unclear)
    read_back = submit(analyst, page, "amend/", lower_amount="150 000", why_lower="One jar")
    assert "Lower it to IDR 150,000.00" in text_of(read_back)
    assert Action.objects.count() == 1
    reply = submit(analyst, read_back, "amend/")
    amended = Action.objects.get(amends=action)
    assert (amended.amount, amended.state) == (15000000, "pending")
    assert reply.url.startswith(url(amended))
    assert "Replaced by a lower amount" in text_of(analyst.get(url(action)))


def test_fetching_every_address_of_an_action_changes_nothing(world, analyst, client):
    action = world.refund()
    for ending in ("?decision=approve", "amend/", "claim/", "stop/", "undo/", "settle/"):
        for scanner in (client, analyst):
            scanner.get(url(action, ending))
    assert world.story(action) == ["staged"]


def test_a_decision_posted_from_another_site_is_refused(world, analyst):
    action = world.refund()
    reply = analyst.post(url(action), {"decision": "approve", "digest": action.digest})
    assert reply.status_code == 403
    assert "That form is out of date" in text_of(reply)
    assert world.fresh(action).state == "pending"


def test_skipping_passes_over_what_a_colleague_has_claimed(world, analyst):
    first, claimed, last = (world.refund() for _ in range(3))
    assert f'href="{url(first, "next/")}" data-key="n"' in analyst.get(url(first)).content.decode()
    teamwork.claim(claimed.id, by=world.analyst2)
    assert analyst.get(url(first, "next/")).url == url(last)
    assert analyst.get(url(last, "next/?view=all")).url == url(first, "?view=all")
    world.reject(first)
    assert "no further action" in text_of(analyst.get(url(last, "next/"), follow=True))
