import re

from approvals.config.active import active
from approvals.drafting import drafts
from approvals.lifecycle import pins
from approvals.models import Drift
from approvals.models.proposals import ConfigProposal
from console.views.drafting import evidence
from tests.approvals.drafting.steps import RULES, agree, propose, text_in_force, write
from tests.approvals.upstreams.conftest import shop  # noqa: F401
from tests.console.drafting.forms import DRAFT
from tests.console.review.filling import filled_in
from tests.console.review.reading import signed_in, submit, text_of


def address(proposal):
    return f"/manage/configuration/proposals/{proposal.id}/"


def test_a_draft_is_tried_and_replayed_beside_what_is_in_force(world, admin, monkeypatch):
    middling = world.refund(amount=30000)
    world.refund(amount=1000)
    write(world.admin, '"500.00"', '"200.00"')
    page = text_of(admin.get(f"{DRAFT}review/", {"days": 30, "id": f" {middling.id.upper()} "}))
    assert "Needing more approvers than they had 0 1 ($300.00)" in page
    assert "Outcome Needs 1 approval. Needs 2 approvals." in page
    assert "no action with that id" in text_of(admin.get(f"{DRAFT}review/", {"id": "act_none"}))

    monkeypatch.setattr(evidence, "MAX_REPLAYED", 1)
    page = text_of(admin.get(f"{DRAFT}review/", {"days": 30}))
    assert "Of 1 action" in page
    assert "Only the latest are replayed" in page


def test_an_action_in_a_hidden_queue_is_neither_tried_nor_counted(world, admin):
    confined = '[queues.Big]\nteams = ["finance"]\n'
    world.configure(RULES.replace("approvals = 2", 'queue = "Big"') + confined)
    hidden = world.refund(amount=60000)
    write(world.admin, "max_count = 100", "max_count = 0")
    page = text_of(admin.get(f"{DRAFT}review/", {"days": 30, "id": hidden.id}))
    assert "no action with that id" in page
    assert "no action in that period" in page
    assert hidden.title not in text_of(admin.get(f"{DRAFT}rules/0/"))


def test_other_admins_are_told_and_the_proposer_learns_why_it_was_declined(world, admin, second):
    proposal, other = propose(world.admin, "= 100", "= 5"), signed_in(second)
    assert "admin proposes a change" in text_of(other.get("/notices/"))
    for someone in (admin, signed_in(world.compliance)):
        assert "proposes a change" not in text_of(someone.get("/notices/"))
        assert "Agree and put" not in text_of(someone.get(address(proposal)))

    other.post(f"{address(proposal)}answer/", {"answer": "decline", "reason": " "})
    other.post(f"{address(proposal)}answer/", {"answer": "decline", "reason": "Too few."})
    assert "proposes a change" not in text_of(other.get("/notices/"))
    assert "was declined by admin2: “Too few.”" in text_of(admin.get(DRAFT))
    submit(admin, admin.get(address(proposal)), "again/")
    assert drafts.draft_of(world.admin).text == proposal.text


def test_the_only_admin_can_propose_and_is_told_how_it_can_be_agreed(world):
    admin = signed_in(world.admin)
    draft = write(world.admin, "version = 1", "version = 1\nlimits.calls_per_minute = 9")
    assert "You are the only admin" in text_of(admin.get(f"{DRAFT}review/"))
    page = admin.post(f"{DRAFT}review/", {"digest": draft.digest, "reason": "Calmer."}, follow=True)
    assert "Nobody can agree to this yet" in text_of(page)
    proposal = ConfigProposal.objects.get()
    assert admin.get(f"{address(proposal)}text/").content.decode() == draft.text
    assert agree(proposal, world.person("later", "admin")).number == 2


def test_a_rule_that_is_hidden_in_a_comment_is_shown_as_removed(world, admin):
    rule = re.search(r'(?s)\[\[rules\]\]\nname = "Tags".*?false', RULES)[0]
    write(world.admin, rule, "#\u2028" + rule.replace("\n", "\u2028"))
    page = admin.get(f"{DRAFT}review/")
    assert "Rule: Tags Removed" in text_of(page)
    assert page.content.count(b'<tr class="removed">') == 5


def test_an_earlier_version_is_proposed_again_and_replaces_no_draft(world, admin, second):
    write(world.admin, "= 100", "= 5")
    page = admin.post("/manage/configuration/1/again/", follow=True)
    assert "You have a draft already" in text_of(page)
    submit(admin, page, "discard/")
    page = submit(admin, admin.get("/manage/configuration/1/"), "again/")
    assert "Rule: Large refunds Removed" in text_of(admin.get(page.url))
    agree(propose(world.admin), second)
    assert not active().rules


def test_operations_are_picked_and_definitions_accepted_exactly_as_shown(world, shop):  # noqa: F811
    admin, second = signed_in(world.admin), world.person("admin2", "admin")
    shop.add_tool("ShipOrder", dict)
    shop.add_tool("BurnOrder", dict)
    shop.tools["cancel_order"]["description"] = "New words."
    pins.watch("shop")

    def tick(name, **more):
        html = admin.get(f"{DRAFT}tools/shop/").content.decode()
        pin = re.search(rf'value="(\w+)">(?:<b>[^<]*)?<code>{name}<', html)[1]
        return filled_in(html) | {"operation": pin, **more}

    stale = tick("ship_order")
    shop.tools["ShipOrder"]["description"] = "Ships it."
    assert "Nothing was taken" in text_of(admin.post(f"{DRAFT}tools/shop/", stale, follow=True))
    admin.post(f"{DRAFT}tools/shop/", tick("ship_order"))
    admin.post(f"{DRAFT}tools/shop/", tick("cancel_order", accept=""))
    proposal = propose(world.admin)
    page = text_of(signed_in(second).get(address(proposal)))
    assert all(words in page for words in ("Tool: ship_order New", "Ships it.", "New words."))
    assert Drift.objects.exists()

    shop.tools["ShipOrder"]["description"] = "Changed after it was read."
    agree(proposal, second)
    tools = active().tools
    assert (tools["ship_order"].description, "burn_order" in tools) == ("Ships it.", False)
    assert (tools["cancel_order"].description, Drift.objects.exists()) == ("New words.", False)
    assert 'operation = "ShipOrder"' in text_in_force()
    pins.watch("shop")
    assert Drift.objects.get().tool == "ship_order"


def test_an_old_draft_does_not_reach_a_connector_that_a_shell_took_away(world, shop):  # noqa: F811
    write(world.admin, "version = 1", "version = 1 # mine")
    shop.add_tool("ShipOrder", dict)
    world.configure()
    page = text_of(signed_in(world.admin).get(f"{DRAFT}tools/shop/"))
    assert "Bring your draft up to date first" in page
    assert "ship_order" not in page
