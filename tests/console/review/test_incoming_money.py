"""Money that comes in is shown apart from what is paid out, in every total."""

from datetime import UTC, timedelta

import pytest
from django.utils import timezone

from approvals.audit.exports.tables import REGISTER_COLUMNS, register_rows
from approvals.audit.filters import Filters
from approvals.compliance.report import controls_report
from approvals.models.reconciliation import Finding
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from tests.approvals.tools.own import fields, table

FEE = 'money = { amount = "fee", fixed_currency = "USD", unit = "major", direction = "in" }'


@pytest.fixture
def fee(world):
    world.configure(table(fields(fee={"type": "string"}), more=FEE, effect="irreversible"))
    world.grant("own")
    world.office.always_reply("check", {"target": "trip_1", "facts": {}})
    world.office.always_reply("lookup", {"status": "absent"})
    world.office.always_reply("execute", {"status": "succeeded", "reference": "fee_1"})
    return world.stage("own", fee="120.50")


def test_the_queue_and_insights_keep_it_apart(world, client, fee):
    client.force_login(world.senior)

    assert "$120.50 coming in" in client.get("/", follow=True).text
    assert "Money coming in" in client.get("/insights/").text


def test_the_controls_report_and_the_register_do_not_call_it_paid(world, fee):
    world.run(world.approve(fee))

    report = controls_report(timezone.now() - timedelta(days=1), timezone.now())
    (row,) = (dict(zip(REGISTER_COLUMNS, it, strict=True)) for it in register_rows(Filters(), UTC))

    assert (report.sums, str(report.received["USD"])) == ({}, "$120.50")
    assert (row["direction"], row["amount_minor"]) == ("in", 12050)


@pytest.mark.parametrize(("listed", "found"), [("120.50", []), (120.5, []), (120, [12000])])
def test_a_providers_list_is_read_in_the_tools_unit(world, fee, listed, found):
    world.run(world.approve(fee))
    effect = {"reference": "fee_1", "amount": listed, "status": "succeeded"}
    world.office.always_reply("list", {"items": [effect]})

    reconcile(by=SHELL)

    assert [finding.amount for finding in Finding.objects.filter(tool="own")] == found
