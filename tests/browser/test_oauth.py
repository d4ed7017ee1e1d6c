"""The official MCP client signs a person in through Chromium, and works a case to its end."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import httpx
from mcp import Client
from mcp.client.oauth import BrowserAuth
from playwright.sync_api import expect

from approvals.access import permits
from tests.agents_api.clients import CASE, called, refund
from tests.browser.visiting import arrive, check, click, sign_in

PATIENCE_SECONDS = 90


async def work_a_case(url, payment, news):
    async def open_url(address):
        news.put(address)

    auth = BrowserAuth("Desk chat", open_url=open_url)
    async with asyncio.timeout(2 * PATIENCE_SECONDS), Client(url, auth=auth) as client:
        await called(client, "lookup_transaction", transaction_id=payment)
        action = await called(
            client, "refund_payment", **refund(payment), case=CASE, idempotency_key="jars"
        )
        news.put(action["id"])
        while not action["done"]:
            action = await called(client, "get_action", action_id=action["id"], wait=4)
        return action


def test_a_person_connects_the_official_client_and_it_works_a_case(world, web, open_page):
    for path in ("/mcp", "/mcp/compact"):
        metadata = f"{web.url}/.well-known/oauth-protected-resource{path}"
        challenge = httpx.post(web.url + path, json={}, timeout=60).headers["WWW-Authenticate"]
        assert f'resource_metadata="{metadata}"' in challenge
        assert httpx.get(metadata, timeout=60).json()["resource"] == web.url + path

    admin = open_page(world.admin)
    admin.goto("/manage/agents/support-bot/edit/")
    click(admin, "People and connections")
    admin.get_by_label("Person", exact=True).select_option("analyst")
    click(admin, "Let them connect")
    expect(admin.get_by_text("analyst may connect applications")).to_be_visible()

    permits.give(world.add_agent("reader", ["lookup_transaction"])[0].name, "analyst", by=None)
    news, page, payment = Queue(), open_page(), world.payment(16589, "GBP")
    with ThreadPoolExecutor(1) as pool:
        case = pool.submit(asyncio.run, work_a_case(f"{web.url}/mcp", payment, news))
        case.add_done_callback(news.put)

        def told():
            said = news.get(timeout=PATIENCE_SECONDS)
            return case.result() if said is case else said

        page.goto(told())
        sign_in(page, "analyst")
        check(page, "Let this application act for you?")
        for words in ("Desk chat Unverified", "http://127.0.0.1:", "support-bot", "refund_payment"):
            expect(page.get_by_role("main")).to_contain_text(words)
        page.get_by_role("radio", name="support-bot").check()
        click(page, "Connect")
        page.wait_for_url("**/callback?*")

        action_id = told()
        page.goto(f"/actions/{action_id}/")
        expect(page.get_by_text("You asked for this, so someone else approves it.")).to_be_visible()
        world.run(world.approve(world.agent.actions.get(id=action_id), world.senior))
        assert case.result()["state"] == "succeeded"
    assert len(world.office.refunds) == 1

    admin.reload()
    check(admin, "People using support-bot")
    page.goto("/manage/profile/")
    click(page, "See connections")
    arrive(page, "Connected applications")
    page.get_by_role("button", name="Revoke the connection").click()
    expect(page.get_by_text("No application is connected.")).to_be_visible()
