"""The review page: keys, live updates, and what must survive them."""

import time

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals.lifecycle.asking.requests import answer
from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.deciding.refreshing import refresh_facts
from tests.browser.accessibility import assert_accessible
from tests.console.review.reading import url
from tests.console.signin.steps import give_app
from tests.factories import PASSWORD


def wait_until_on(page, action):
    page.wait_for_url(f"**{url(action)}*")
    # A case that follows a decision takes no keys at first. The script started before `load`.
    page.wait_for_timeout(850)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_queue_is_cleared_from_the_keyboard(world, analyst_page):
    page = analyst_page
    routine, wrong, unclear = (world.refund() for _ in range(3))
    warned = world.refund(claims={"disputed": True})
    page.goto("/")
    press(page, "j", "j", "k", "o")
    wait_until_on(page, routine)
    press(page, "a", "Enter")
    wait_until_on(page, wrong)
    world.run(routine)
    expect(page.locator(".outcome")).to_contain_text("Succeeded")
    press(page, "r", "3", "Enter")
    wait_until_on(page, unclear)
    press(page, "q")
    page.keyboard.type("Which jars are broken?")
    press(page, "Control+Enter")
    wait_until_on(page, warned)
    press(page, "a")
    page.keyboard.type("The dispute was withdrawn.")
    press(page, "Control+Enter")
    expect(page.locator("#state")).to_have_text("Approved")
    assert world.fresh(wrong).reason_code == "wrong_amount"
    assert unclear.remarks.get().text == "Which jars are broken?"
    assert warned.remarks.get().text == "The dispute was withdrawn."

    answer(world.caller, unclear.id, "The blue ones.")
    page.goto(url(routine))
    press(page, "n")
    expect(page.locator("#thread")).to_contain_text("The blue ones.")
    assert_accessible(page)


def test_a_held_or_doubled_key_or_click_cannot_approve_the_next_case(world, analyst_page):
    page = analyst_page
    first, second, third = (world.refund() for _ in range(3))
    # Whatever the machine's load, this arrives the moment the next case does.
    page.add_init_script("""addEventListener("DOMContentLoaded", () => {
        const button = document.querySelector(".just-arrived .approve");
        if (!button) return;
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
        // A copy starts its delay now, however long the page took to load.
        const copy = button.parentNode.appendChild(button.cloneNode());
        window.atOnce = {
            armed: document.activeElement === button,
            clickable: getComputedStyle(copy).pointerEvents !== "none",
        };
        copy.remove();
    })""")
    page.goto(url(first))
    page.keyboard.down("a")
    page.keyboard.down("Enter")
    wait_until_on(page, second)
    assert page.evaluate("window.atOnce") == {"armed": False, "clickable": False}
    for key in ("a", "Enter") * 3:
        page.keyboard.down(key)
    page.keyboard.up("a")
    press(page, "a", "a")
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    press(page, "j")
    page.wait_for_url(f"**{url(third)}")
    assert [world.fresh(a).state for a in (first, second)] == ["approved", "pending"]


def test_a_sentence_typed_outside_the_reason_decides_nothing(world, analyst_page):
    page, action = analyst_page, world.refund()
    page.goto(url(action))
    page.evaluate("""() => {
        window.pressed = [];
        addEventListener("submit", (event) => {
            pressed.push(event.submitter.value);
            event.preventDefault();
            event.stopPropagation();
        }, { capture: true });
    }""")
    for sentence in ("a duplicate", "a \n", "as\n", "bad data\n", "it is not a\n"):
        page.keyboard.type(sentence)
        press(page, "Escape")
    press(page, "a", "ArrowDown", "Enter", "Escape")
    # A disarmed `a` leaves nothing for Ctrl+Enter to send.
    press(page, "a", "Space")
    page.locator("#reason").press("Control+Enter")

    press(page, "Escape", "r")
    page.keyboard.type("already refunded")
    press(page, "Escape", "r", "Space", "Escape", "r", "3", "Shift+B")
    page.keyboard.type("y a colleague")
    expect(page.locator("#reason")).to_have_value("already refunded By a colleague")
    expect(page.locator("[name=code]:checked")).to_have_value("wrong_amount")
    assert page.evaluate("pressed") == []

    press(page, "Control+Enter", "Tab", "Space")
    assert page.evaluate("pressed") == ["reject", "approve"]


def test_a_reason_that_begins_with_a_digit_arrives_as_typed(world, analyst_page):
    page, action = analyst_page, world.refund()
    page.goto(url(action))
    for typed, text, codes in [
        ("3Should be $10", "Should be $10", ["wrong_amount"]),
        *((text, text, []) for text in ("1 of 3 came", "12", "2nd try", "3D Secure", "90 days")),
    ]:
        page.keyboard.type(f"r{typed}")
        expect(page.locator("#reason")).to_have_value(text)
        assert [each.input_value() for each in page.locator("#presets :checked").all()] == codes
        page.fill("#reason", "")
        page.get_by_text("Preset reasons").click()
        expect(page.locator("#presets :checked")).to_have_count(0)
        press(page, "Escape")
    page.keyboard.type("r30 days have passed")
    press(page, "Control+Enter")
    expect(page.locator("#state")).to_have_text("Rejected")
    assert action.remarks.get().text == "30 days have passed"
    assert world.fresh(action).reason_code == "other"


def test_a_reason_keeps_its_text_focus_and_selection_through_refreshes(world, analyst_page):
    page, action = analyst_page, world.refund()
    page.goto(url(action))
    reason = page.locator("#reason")
    reason.click()
    for word in ("One ", "two ", "three"):
        page.keyboard.type(word)
        if word == "three":
            reason.evaluate("field => field.setSelectionRange(4, 7)")
        teamwork.add_note(action.id, by=world.senior, text=f"Note {word}")
        expect(page.locator("#team")).to_contain_text(f"Note {word}")
    expect(reason).to_be_focused()
    page.keyboard.type("2")
    expect(reason).to_have_value("One 2 three")


def test_typing_on_while_a_colleague_decides_reaches_no_other_case(world, analyst_page):
    page, mine, other = analyst_page, world.refund(), world.refund()
    page.goto(url(mine))
    page.fill("#reason", "I think this is ")
    world.reject(mine, by=world.analyst2)
    expect(page.locator("#state")).to_have_text("Rejected")
    page.keyboard.type("not really a valid claim")
    expect(page.locator("#unsent")).to_have_value("I think this is not really a valid claim")

    # With the clock stopped, the next case stays in its first moment.
    page.add_init_script("performance.now = () => 0")
    press(page, "Escape", "n")
    page.wait_for_url(f"**{url(other)}")
    press(page, "a")
    assert page.evaluate("document.activeElement === document.body")
    expect(page.locator("#toasts")).to_contain_text("“a” came too soon")


def test_a_new_warning_disarms_the_approve_button(world, analyst_page):
    page, action = analyst_page, world.refund()
    world.pass_time(minutes=5)
    page.goto(url(action))
    press(page, "a")
    expect(page.get_by_text("Read just now")).to_be_visible()
    expect(page.locator(".approve")).to_be_focused()
    world.office.open_dispute(action.target)
    refresh_facts(action.id)
    expect(page.get_by_text("Open dispute.")).to_be_visible()
    expect(page.locator(".approve")).not_to_be_focused()


def test_a_reason_outlives_a_lapsed_sign_in_but_is_not_left_to_a_colleague(world, analyst_page):
    page, action = analyst_page, world.refund()
    page.goto(url(action))
    page.fill("#reason", "Half written")
    for person, kept in (("analyst", "Half written"), ("analyst2", "")):
        Session.objects.all().delete()
        page.wait_for_url(f"**/accounts/login/?next={url(action)}")
        expect(page.locator("#case")).to_have_count(0)
        page.fill("[name=login]", person)
        page.fill("[name=password]", PASSWORD)
        press(page, "Enter")
        page.wait_for_url(lambda address: "/accounts/" not in address)
        expect(page.locator("#reason")).to_have_value(kept)
    assert "Half written" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_colleagues_see_each_other_their_claims_and_notes(world, analyst_page, senior_page):
    action = world.refund()
    for page in (analyst_page, senior_page):
        page.goto(url(action))
    press(analyst_page, "c", "m")
    analyst_page.keyboard.type("Calling the customer.")
    press(analyst_page, "Control+Enter")
    expect(senior_page.locator("#presence")).to_have_text("analyst also has this open")
    expect(senior_page.locator("#team")).to_contain_text("With analyst")
    expect(senior_page.locator("#team")).to_contain_text("Calling the customer.")
    expect(analyst_page.locator("#note")).to_have_value("")

    senior_page.get_by_text("Assign to someone").click()
    senior_page.get_by_label("Person").select_option("analyst2")
    senior_page.get_by_role("button", name="Assign").click()
    expect(analyst_page.get_by_text("analyst2 has claimed this.")).to_be_visible()
    senior_page.get_by_role("button", name="Release").click()
    expect(analyst_page.locator("#team")).to_contain_text("Not claimed")


def test_hostile_text_is_inert_and_fetches_nothing(world, web, analyst_page):
    markup = f'<img src="{web.url}/bait"><script>alert(1)</script> ![chart]({web.url}/bait)'
    action = world.refund(summary=f"{markup} pay \u202e001$")
    fetched = []
    analyst_page.on("request", lambda request: fetched.append(request.url))
    analyst_page.goto(url(action))
    expect(analyst_page.locator("#summary")).to_have_text(f"{markup} pay U+202E001$")
    assert not [address for address in fetched if "bait" in address]


def test_the_form_works_without_javascript_and_enter_never_approves(world, open_page):
    page = open_page(world.analyst, java_script_enabled=False)
    first, second = world.refund(), world.refund()
    page.goto(url(first))
    page.get_by_text("Preset reasons to reject").click()
    page.get_by_label("It is a duplicate").press("Enter")
    expect(page.locator("#refusal")).to_contain_text("No decision was given")
    page.fill("#reason", "Outside the return window.")
    page.click("[name=decision][value=reject]")
    page.wait_for_url(f"**{url(second)}*")
    time.sleep(0.8)
    page.click("[name=decision][value=approve]")
    expect(page.locator("#state")).to_have_text("Approved")
    assert world.story(first) == ["staged", "rejected"]


def test_a_rule_asks_for_the_second_factor_and_the_amount(world, analyst_page):
    world.configure('[[rules]]\nname = "Careful"\nconfirm = ["amount", "second_factor"]')
    page, action = analyst_page, world.refund()
    app, _ = give_app(world.analyst)
    page.goto(url(action))
    page.get_by_role("link", name="Confirm it is you").click()
    page.fill("[name=code]", app.now())
    press(page, "Enter")
    page.wait_for_url(f"**{url(action)}")
    press(page, "a")
    page.keyboard.type("25,50")
    press(page, "Enter")
    expect(page.locator("#state")).to_have_text("Approved")
    assert action.approvals.get().confirmed == ["amount", "second_factor"]


def test_an_amount_is_lowered_approved_and_stopped(world, analyst_page):
    world.configure('[[rules]]\nname = "Cooling off"\nhold = "10m"')
    page = analyst_page
    page.goto(url(world.refund()))
    page.get_by_text("Lower the amount").click()
    page.get_by_label("New amount in USD").fill("12,5")
    press(page, "Enter")
    expect(page.locator("#read-back")).to_have_text("$12.50")
    assert_accessible(page)
    page.get_by_role("button", name="Lower it to $12.50").click()
    page.get_by_role("button", name="Refund $12.50").click()
    page.get_by_label("Reason to stop it").fill("Wrong order.")
    press(page, "Enter")
    expect(page.locator("#state")).to_have_text("Cancelled")


def test_a_senior_settles_an_unknown_outcome(world, senior_page):
    world.configure(window=None)
    world.office.fault("execute", "500")
    page = senior_page
    page.goto(url(world.paid_refund()))
    page.get_by_label("It did not happen").check()
    page.get_by_label("How you know").fill("Not on the statement.")
    page.get_by_role("button", name="Look it up again").click()
    expect(page.locator("#timeline")).to_contain_text("senior looked it up")
    assert_accessible(page)
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.locator("#attempts .table-wrap").evaluate("it => it.scrollWidth === it.clientWidth")
    assert page.locator("#skip").bounding_box()["height"] >= 44
    page.get_by_role("button", name="Record the outcome").click()
    expect(page.locator("#state")).to_have_text("Failed")


def test_a_tag_is_undone_and_a_failure_acknowledged(world, analyst_page):
    page = analyst_page
    tagged = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="vip"))
    page.goto(url(tagged))
    page.get_by_role("button", name="Undo this change").click()
    expect(page.get_by_role("link", name="an earlier action")).to_be_visible()
    world.run(tagged.undos.get())
    expect(page.locator("#state")).to_have_text("Succeeded")

    world.office.fault("execute", "decline")
    failed = world.paid_refund()
    page.goto("/?view=attention")
    page.get_by_role("link", name=failed.title).click()
    page.get_by_label("What you did about it").fill("Told the customer.")
    assert_accessible(page)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#team")).to_contain_text("Told the customer.")
    assert world.fresh(failed).attention == ""


@pytest.mark.parametrize("width", [1440, 320])
def test_a_crowded_case_is_accessible_and_fits_the_screen(world, open_page, width):
    payment = world.payment()
    world.paid_refund(payment)
    action = world.refund(
        payment,
        summary="A line.\n" * 40 + "x" * 400,
        claims={"amount_paid": 1, "disputed": False, "y" * 200: "z" * 200},
        evidence=[{"label": "Ticket " + "8" * 150, "url": "https://help.example.com/881"}],
    )
    page = open_page(world.senior, viewport={"width": width, "height": 900})
    page.goto(url(action))
    for fold in ("Show the whole summary", "Preset reasons", "Lower the amount", "Raw data"):
        page.get_by_text(fold).click()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert_accessible(page)
