import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.access import agents, second_admin
from approvals.runtime import health

RULE = """
[[rules]]
name = "Large <i>refunds</i>"
over = { USD = "500.00" }
approvals = 2
hold = "10m"
"""


def test_the_configuration_is_told_in_words_and_each_version_as_a_diff(admin, world):
    world.configure(RULE)
    world.configure(RULE.replace("500.00", "900.00"))
    page = admin.get("/manage/configuration/").text
    for words in ("&lt;i&gt;refunds", "Any write over $900.00", "2 approvals", "Held 10 minutes"):
        assert words in page
    [hunk] = admin.get("/manage/configuration/3/").context["hunks"]
    assert [(line.change, line.text) for line in hunk if line.change] == [
        ("removed", 'over = { USD = "500.00" }'),
        ("added", 'over = { USD = "900.00" }'),
    ]
    assert admin.get("/manage/configuration/4/").status_code == 404


def test_health_names_what_is_down_and_what_is_missing(admin, world, monkeypatch):
    action = world.approve(world.refund())
    world.office.stop()
    world.run(action)
    monkeypatch.delenv("STRIPE_API_KEY")
    page = admin.get("/manage/health/").text
    for words in ("secondkey worker", "STRIPE_API_KEY is not set", "no clear answer", action.id):
        assert words in page


def test_health_is_calm_when_work_moves_and_notices_when_it_does_not(admin, world):
    for kind in ("actions", "background", "scheduler"):
        health.beat(kind)
    world.paid_refund()
    page = admin.get("/manage/health/").text
    assert "Answering" in page
    assert not any(words in page for words in (">Down<", ">Late<", "Recent errors"))
    world.approve(world.refund())
    world.pass_time(minutes=5)
    assert ">Late<" in admin.get("/manage/health/").text


def test_the_guide_says_when_nobody_can_approve_the_first_action(admin, world):
    world.configure('[[rules]]\nname = "Seniors"\nrole = "senior"')
    _, _, caller = world.add_agent("own-bot", owner=world.senior)
    world.refund(caller=caller)
    assert "Nobody can approve" in admin.get("/manage/start/").text


def test_no_page_asks_more_of_the_database_as_its_rows_grow(admin, world):
    pages = ["people", f"people/{world.analyst.pk}", "agents", "agents/support-bot/edit"]
    pages += ["configuration", "configuration/2", "health", "start", "profile"]

    def grow(number):
        second_admin.invite(f"person{number}", roles=["analyst"], by=world.admin)
        second_admin.change("analyst", roles=["senior"], by=world.admin)
        world.add_agent(f"bot{number}", owner=world.analyst, by=world.admin)
        agents.rotate_key("support-bot", overlap=second_admin.PATIENCE, by=world.admin)
        world.configure(f"# {number}")
        world.paid_refund()
        world.refund()

    def count(page):
        admin.get(f"/manage/{page}/")
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(f"/manage/{page}/").status_code == 200
        return len(queries)

    grow(0)
    few = {page: count(page) for page in pages}
    for number in range(1, 5):
        grow(number)
    assert {page: count(page) for page in pages} == few


def test_get_started_offers_a_new_key_once_its_first_action_is_rejected(admin, world):
    def offered():
        return re.search(r'Idempotency-Key: ([^"]+)', admin.get("/manage/start/").text)[1]

    world.reject(world.refund(key=offered()))
    assert world.refund(key=offered()).state == "pending"
