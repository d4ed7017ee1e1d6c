import subprocess

from playwright.sync_api import expect

from approvals.access import second_admin
from approvals.access.people import add_person
from approvals.controls import configuration
from approvals.lifecycle.sending.execution import run
from approvals.models import Action
from approvals.values.actors import SHELL
from tests.browser.accessibility import assert_accessible
from tests.browser.visiting import arrive, check, click, sign_in
from tests.factories import PASSWORD

RULES = """
[approver_limits.analyst]
per_action = { USD = "500.00" }

[[rules]]
name = "Large refunds"
over = { USD = "500.00" }
approvals = 2
"""


def test_it_takes_two_admins_to_bring_in_an_approver(world, admin_page, open_page):
    second_admin = world.person("second", "admin")
    admin_page.goto("/manage/people/invite/")
    check(admin_page, "Invite a person")
    admin_page.get_by_label("User name").fill("newcomer")
    admin_page.get_by_label("Approves and rejects").check()
    click(admin_page, "Make the link")
    check(admin_page, "Send this link to newcomer")
    link = "/accounts/" + admin_page.locator("#secret").inner_text().split("/accounts/")[1]
    click(admin_page, "Done")
    expect(admin_page.get_by_text("another admin must agree")).to_be_visible()
    expect(admin_page.get_by_role("button", name="Agree")).to_have_count(0)

    newcomer = open_page()
    newcomer.goto(link)
    expect(newcomer.get_by_text("waits for a second admin")).to_be_visible()

    second = open_page(second_admin)
    second.goto("/manage/people/")
    check(second, "People")
    click(second, "Agree")
    check(second, "Give this code to newcomer")

    newcomer.reload()
    check(newcomer, "Choose a password")
    newcomer.get_by_label("Code").fill(second.locator("#secret").inner_text())
    for label in ("New password", "New password again"):
        newcomer.get_by_label(label, exact=True).fill(PASSWORD)
    click(newcomer, "Save and sign in")
    expect(newcomer.locator(".who")).to_contain_text("Analyst")

    click(second, "Done")
    click(second, "newcomer")
    click(second, "Deactivate…")
    assert_accessible(second)
    click(second, "Deactivate newcomer")
    expect(second.get_by_role("button", name="Reactivate")).to_be_visible()
    arrive(newcomer, "Sign in")  # the open queue finds out by itself


def test_the_guide_leads_from_an_empty_install_to_a_paid_refund(open_page, web, stripe_fake):
    add_person("first", roles=["admin"], password=PASSWORD, by=None)
    stripe_fake.add_payment("ch_first", 5000, "USD", "cus_first")
    page = open_page()
    page.goto("/")
    sign_in(page, "first")
    check(page, "Get started")
    step = page.locator("[aria-current=step]")

    text = page.locator("#first-configuration").inner_text()
    at_the_fake = f'kind = "stripe"\nbase_url = "{stripe_fake.url}"'
    configuration.apply(text.replace('kind = "stripe"', at_the_fake), by=SHELL)
    page.reload()
    expect(step).to_contain_text("secondkey user add NAME --role analyst")
    analyst = add_person("analyst", roles=["analyst"], password=PASSWORD, by=None)

    page.reload()
    click(page, "New agent")
    check(page, "New agent")
    page.get_by_label("Name").fill("first-bot")
    page.get_by_label("refund_payment").check()
    click(page, "Create and show its key")
    check(page, "The key for first-bot")
    key = page.locator("#secret").inner_text()

    click(page, "Stage a first action")
    call = page.locator("#first-call").inner_text()
    call = call.replace("Bearer KEY", f"Bearer {key}").replace("PAYMENT_ID", "ch_first")
    path_onwards = call[call.index("/api/v1/") :]
    subprocess.run(f"curl -sf {web.url}{path_onwards}", shell=True, check=True)

    page.reload()
    expect(step).to_contain_text("Ask analyst to sign in")
    action = Action.objects.get()
    review = open_page(analyst)
    review.goto(f"/actions/{action.id}/")
    with review.expect_response(lambda reply: reply.request.method == "POST"):
        review.locator("button[name=decision][value=approve]").click()
    page.reload()
    expect(page.get_by_text("Your first action is approved")).to_be_visible()
    run(action.id)
    assert Action.objects.get().state == "succeeded"


def test_every_other_page_is_accessible_and_fits_a_phone(world, admin_page):
    world.configure(RULES)
    second_admin.change("analyst", roles=["senior"], by=world.admin)
    action = world.approve(world.refund())
    world.office.stop()
    world.run(action)
    pages = ["people", f"people/{world.analyst.pk}", "agents", "agents/support-bot/edit"]
    pages += ["configuration", "configuration/2", "health", "profile"]
    admin_page.set_viewport_size({"width": 375, "height": 800})
    for path in [*(f"/manage/{page}/" for page in pages), "/accounts/password/change/"]:
        assert admin_page.goto(path).ok
        assert_accessible(admin_page)
        assert admin_page.evaluate("document.documentElement.scrollWidth") <= 375, path
