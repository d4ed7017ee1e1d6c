from datetime import timedelta

import pytest
from django.db import DatabaseError
from django.utils import timezone

from approvals.access import second_admin
from approvals.audit.live import verify_log
from approvals.audit.sealing import seal
from approvals.compliance.report import controls_report, report_period
from approvals.config.active import active
from approvals.controls import configuration
from approvals.drafting import drafts, proposals
from approvals.models import ConfigVersion
from approvals.models.outbox import Delivery
from approvals.models.proposals import ConfigProposal
from approvals.outbox import notifications
from approvals.values.errors import Conflict, Forbidden, NotFound, Refusal
from tests.approvals.drafting.steps import RULES, agree, propose, text_in_force, trail, write


def threshold():
    return active().rules[0].over["USD"]


def test_a_change_comes_into_force_only_as_shown_to_a_second_admin(world, second):
    approved = world.approve(world.refund(amount=30000))
    proposal = propose(world.admin, '"500.00"', '"200.00"')
    with pytest.raises(Forbidden, match="another admin must agree"):
        agree(proposal, world.admin)
    with pytest.raises(Forbidden, match="Only an admin"):
        agree(proposal, world.senior)
    with pytest.raises(Conflict, match="not the text that you were shown"):
        proposals.agree(proposal.id, by=second, digest="0" * 64)
    with pytest.raises(DatabaseError):
        ConfigProposal.objects.update(text="version = 1")
    assert threshold() == 50000

    version = agree(proposal, second)
    assert (threshold(), version.proposed_by, version.applied_by) == (20000, "admin", "admin2")
    assert text_in_force() == world.config_text(RULES).replace('"500.00"', '"200.00"')
    assert (world.fresh(approved).state, world.fresh(approved).approvals_needed) == ("pending", 2)
    with pytest.raises(NotFound):
        agree(proposal, second)

    report = controls_report(*report_period(None, None))
    assert not report.exceptions
    assert [change.sentence for change in report.rule_changes][2:-1] == [
        f"admin proposed a change to configuration 2 (proposal {proposal.id}).",
        "admin tried to change the configuration and was refused (own proposal).",
        "senior tried to change the configuration and was refused (not an admin).",
        "admin2 tried to change the configuration and was refused (changed).",
        f"admin2 agreed to proposal {proposal.id}, by admin.",
        "admin2 put configuration 3 in force, as admin had proposed.",
    ]
    seal()
    verify_log()


def test_the_report_finds_a_version_that_one_admin_put_in_force(world, second, monkeypatch):
    monkeypatch.setattr(proposals, "why_not", lambda *_: None)
    agree(propose(world.admin, '"500.00"', '"900.00"'), world.admin)
    configuration.apply(f"{text_in_force()}# More.\n", by=second.actor)
    assert [it.message for it in controls_report(*report_period(None, None)).exceptions] == [
        "Version 3 was both proposed and agreed by admin.",
        "Version 4 was applied by admin2 with no proposal.",
    ]


def test_only_the_draft_that_was_read_is_proposed(world, second):
    read = write(world.admin, '"500.00"', '"600.00"')
    write(world.admin, '"600.00"', '"6000.00"')
    with pytest.raises(Conflict, match="has changed meanwhile"):
        proposals.propose(by=world.admin, digest=read.digest, reason="Prices rose.")


def test_a_change_made_meanwhile_is_never_undone(world, second):
    waiting = propose(second, "max_count = 100", "max_count = 5")
    write(world.admin, '"500.00"', '"700.00"')
    world.configure(RULES.replace('queue = "Tags"', 'queue = "Labels"'))
    with pytest.raises(NotFound, match="overtaken"):
        agree(waiting, world.admin)
    with pytest.raises(Conflict, match="would undo version 3"):
        propose(world.admin)

    drafts.carry_over(drafts.draft_of(world.admin), by=world.admin)
    agree(propose(world.admin), second)
    drafts.carry_over(waiting, by=second)
    agree(propose(second), world.admin)
    assert (threshold(), active().queues, active().budgets[0].max_count) == (70000, ["Labels"], 5)


def test_a_proposal_ends_when_declined_lapsed_or_its_proposer_is_no_admin(world, second):
    third = world.person("admin3", "admin")
    declined, lapsed = (propose(world.admin, "= 100", f"= {most}") for most in (1, 2))
    orphaned = propose(third, "= 100", "= 3")
    proposals.decline(declined.id, by=second, reason="Too few.")
    ConfigProposal.objects.filter(id=lapsed.id).update(expires_at=timezone.now() - timedelta(1))
    second_admin.change("admin3", roles=[], by=second)
    assert trail()[-2:] == [("declined", "admin2"), ("overtaken", "admin2")]
    for proposal in (declined, lapsed, orphaned):
        with pytest.raises(NotFound):
            agree(proposal, second)


def test_a_draft_names_no_program_host_file_or_secret(world, second, tmp_path):
    marker = tmp_path / "ran"
    schema = tmp_path / "schema.json"
    schema.write_text('{"type": "string"}')
    tool = '[tools.own]\nconnector = "office"\neffect = "read"\n'
    arguments = f'{{ type = "object", properties.a."$ref" = "{schema.as_uri()}" }}'
    additions = {
        f'[connectors.x]\nkind = "mcp"\ncommand = ["touch", "{marker}"]': "connectors.x",
        f'[webhooks.x]\nurl = "{world.office.url}"\nsecret_env = "OFFICE_SECRET"': "webhooks.x",
        '["notifications"]\nx.url_env = "OFFICE_SECRET"': "notifications.x",
        '[retention]\npersonal = "1s"': "retention.personal",
        f"{tool}arguments = {arguments}": "ref",
        f'{tool}secret_env = "STRIPE_API_KEY"': "unknown key",
        "# sk_live_" + "a" * 24: "holds a secret",
    }
    attempts = {("[[budgets]]", f"{text}\n[[budgets]]"): told for text, told in additions.items()}
    attempts['"OFFICE_SECRET"', '"STRIPE_API_KEY"'] = "connectors.office"
    attempts["version = 1", 'version = 1\nretention.personal = "1s"'] = "only a shell"
    for (old, new), told in attempts.items():
        with pytest.raises(Refusal, match=told):
            write(world.admin, old, new)
    assert drafts.is_empty(drafts.draft_of(world.admin))
    assert not marker.exists()
    assert trail() == [("change_refused", "admin")] * 6


def test_an_earlier_version_returns_without_its_connectors(world, second):
    earlier = ConfigVersion.objects.latest("number")
    world.configure('[retention]\npersonal = "400d"\n', timeout="5s")
    kept = drafts.restore(earlier, by=world.admin)
    assert kept == ["connectors.office", "connectors.stripe", "retention.personal"]
    agree(propose(world.admin), second)
    assert (threshold(), active().retention.personal.days) == (50000, 400)
    assert active().connectors["office"].timeout.seconds == 5
    assert "# Agreed with finance." in text_in_force()


def test_a_channel_hears_of_a_proposal_while_it_waits(world, second):
    world.configure(f'{RULES}[notifications.ops]\nurl_env = "OPS_URL"')
    proposal = propose(world.admin, "= 100", "= 5")
    delivery = Delivery.objects.get()
    title, body = notifications.compose([delivery])
    assert title == "Change proposed: admin would change the configuration"
    assert body.endswith("/manage/configuration/")
    assert notifications.still_true(delivery)
    proposals.withdraw(proposal.id, by=world.admin)
    assert not notifications.still_true(delivery)
