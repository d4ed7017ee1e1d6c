from playwright.sync_api import expect


def test_a_builder_stages_the_example_from_the_docs_page(world, open_page, web):
    world.stripe.add_payment("ch_123", 16589, "GBP")
    page, asked = open_page(), []
    page.on("request", lambda request: asked.append(request.url))

    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize").click()
    page.get_by_role("textbox").fill(world.key)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Stage a write", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("Idempotency-Key").fill("ticket-881")
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("Refund £25.50 of payment ch_123")
    assert all(url.startswith((web.url, "data:", "blob:")) for url in asked)
