"""What the trail, the register and the reports say of teams and cover."""

from datetime import UTC, timedelta

import pytest
from django.utils import timezone

from approvals.access import cover
from approvals.access.people import update_person
from approvals.audit.exports.tables import REGISTER_COLUMNS, register_rows
from approvals.audit.filters import Filters
from approvals.audit.findings import Broken
from approvals.audit.record import record
from approvals.audit.working_rows import compare_actions
from approvals.compliance.report import controls_report
from tests.approvals.audit.logs import as_superuser
from tests.approvals.compliance.test_controls import ALL_TIME, approval, sending
from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, away, member
from tests.console.review.reading import signed_in, text_of


@pytest.fixture
def paid(world):
    world.configure(BOTH_TEAMS + FRAUD_QUEUE)
    world.sam, world.fay = member(world, "sam", "support"), member(world, "fay", "finance")
    world.cover = away(world.fay, world.analyst)
    return world.run(world.approve(world.approve(world.refund(amount=6000), world.sam)))


def found():
    return sorted((one.control, one.message) for one in controls_report(*ALL_TIME).exceptions)


def test_the_register_and_the_reports_name_teams_and_both_people(world, paid):
    (row,) = (dict(zip(REGISTER_COLUMNS, it, strict=True)) for it in register_rows(Filters(), UTC))
    auditor = signed_in(world.compliance)

    assert row["teams_needed"] == "finance, support"
    assert row["approver_teams"] == "sam: support\nanalyst for fay: finance"
    assert row["approved_under_cover"] == "analyst for fay"
    assert not found()
    assert "under cover: analyst for fay (1)" in text_of(auditor.get("/audit/controls/"))
    access = text_of(auditor.get("/audit/access/"))
    for said in ("In finance", "analyst covered for fay", "fraud desk was confined to risk"):
        assert said in access


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE approvals_approval SET on_behalf_of_id = NULL",
        "UPDATE approvals_approval SET teams = '{finance,support}'",
        "UPDATE approvals_action SET required_teams = '{}'",
    ],
)
def test_verification_notices_a_changed_row(paid, change):
    assert compare_actions() == 1
    as_superuser(change)

    with pytest.raises(Broken, match="differs from the log"):
        compare_actions()


def test_the_controls_report_finds_by_itself_what_enforcement_should_have_stopped(world, paid):
    bo = member(world, "bo", "support", "finance")
    short, confined = world.refund(amount=6000), world.refund(amount=8000)
    approval(short, bo)
    approval(short, world.analyst2)
    update_person("fay", limits={"per_day": {"USD": 9000}}, by=None)
    cover.end_cover(world.cover.pk, by=world.fay)
    approval(confined, world.sam)
    approval(confined, world.analyst, on_behalf_of="fay")
    for action in (short, confined):
        sending(action)
    record("action.succeeded", actor=world.sam.actor, action=confined)

    assert found() == [
        ("cover", "The log shows no cover of analyst for fay at the time."),
        ("daily_limit", "fay approved $140.00 in 24 hours with a limit of $90.00."),
        ("teams", "It lacked a different approver from each of finance, support."),
        ("teams", "fay was in no team of its queue, Fraud desk."),
        ("teams", "sam was in no team of its queue, Fraud desk."),
    ]


def test_it_finds_a_person_who_counted_twice_and_cover_that_had_not_begun(world):
    away(world.senior, world.analyst, days=9, since=timezone.now() + timedelta(days=1))
    action = world.refund()
    approval(action, world.senior)
    approval(action, world.analyst, on_behalf_of="senior")
    sending(action)

    assert found() == [
        ("cover", "The log shows no cover of analyst for senior at the time."),
        ("cover", "senior counted more than once."),
    ]
