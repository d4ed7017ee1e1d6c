from playwright.sync_api import expect

from tests.approvals.manual.bank import PAYEE, SEPARATE_TAKER, Bank
from tests.browser.accessibility import assert_accessible
from tests.browser.visiting import click


def test_a_second_person_takes_a_transfer_copies_its_values_and_records_it(world, open_page):
    bank = Bank(world)
    bank.configure(SEPARATE_TAKER)
    action = bank.approved()
    approver = open_page(world.analyst)
    approver.goto(f"/actions/{action.id}/")
    expect(approver.locator("#why-not-take")).to_contain_text("someone else carries it out")

    page = open_page(world.analyst2, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.get_by_role("link", name="By hand 1").click()
    page.get_by_role("link", name=action.title).click()
    expect(page.locator("#work-steps")).to_have_count(0)
    assert_accessible(page)
    click(page, "Take it and see what to do")
    for label, value in (("Amount", "25.50"), ("IBAN", PAYEE["iban"])):
        click(page, f"Copy {label}")
        assert page.evaluate("navigator.clipboard.readText()") == value
    assert_accessible(page)
    expect(approver.locator("#result")).to_contain_text("analyst2 took this")
    expect(approver.locator("#work-steps")).to_have_count(0)

    page.get_by_label("Reference in bank").fill("FT26120042")
    page.keyboard.press("Enter")
    expect(page.locator("#result")).to_contain_text("Done.")
    assert world.fresh(action).reference == "FT26120042"
