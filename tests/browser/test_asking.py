from playwright.sync_api import expect

from approvals.lifecycle.deciding import decisions
from approvals.models import Action
from tests.browser.visiting import arrive, check, click
from tests.console.asking.files import HEADER


def test_someone_is_permitted_and_asks_by_form_and_by_spreadsheet(world, admin_page, open_page):
    clerk = world.person("clerk")
    admin_page.goto("/manage/people/asking/")
    admin_page.get_by_label("Person").select_option("clerk")
    admin_page.get_by_label("refund_payment").check()
    click(admin_page, "Give the permit")
    expect(admin_page.get_by_text("clerk may ask for refund_payment.")).to_be_visible()
    check(admin_page, "Who may ask")

    page = open_page(clerk)
    page.goto("/")
    check(page, "Requests")
    page.get_by_role("link", name="New request").click()
    page.get_by_label("Why").fill("Paid twice.\nSee the ticket.")
    page.get_by_label("Reason").select_option("duplicate")
    for name, text in (
        ("transaction_id", world.payment()),
        ("currency", "usd"),
        ("amount", "25,5"),
    ):
        page.locator(f'[name="arguments.{name}"]').fill(text)
    check(page, "Refund payment")
    page.keyboard.press("Enter")
    check(page, "Check your request")
    click(page, "Send for approval")
    arrive(page, "Refund $25.50")
    action = Action.objects.get()
    decisions.ask(action.id, by=world.analyst, digest=action.digest, question="Which ticket?")
    page.get_by_label("Your answer").fill("T-7")
    check(page, "Refund $25.50")
    click(page, "Send the answer")
    expect(page.get_by_text("Your answer is with the reviewers.")).to_be_visible()

    page.goto("/ask/tools/refund_payment/upload/")
    page.get_by_label("Why").fill("The outage.")
    for amount, heading in (("-1.50", "Upload many"), ("12.34", "Check refunds.csv")):
        content = f"{HEADER}\n{world.payment()},{amount},USD,duplicate".encode()
        file = {"name": "refunds.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Spreadsheet").set_input_files(file)
        with page.expect_navigation():
            click(page, "Read the file")
        check(page, heading)
    click(page, "Stage 1 row for $12.34")
    page.wait_for_url("**/batches/*/")
