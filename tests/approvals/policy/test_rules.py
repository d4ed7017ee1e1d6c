from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from approvals.config.loading import load
from approvals.policy.rules import Subject, evaluate
from approvals.policy.warnings import judge_claims
from tests.approvals.policy.test_loading import BASE

REFUND = Subject(
    tool="refund_payment",
    irreversible=True,
    agent="support-bot",
    customer="cus_1",
    arguments={"amount": 50000, "reason": "duplicate"},
    facts={"disputed": False, "note": None},
    warnings=["possible_duplicate"],
    has_evidence=False,
    currency="USD",
    total=50000,
    now=datetime(2026, 3, 1, tzinfo=UTC),
)


def verdict(*rules, **changes):
    text = "".join(f'[[rules]]\nname = "R{n}"\n{rule}\n' for n, rule in enumerate(rules))
    return evaluate(load(BASE + text), replace(REFUND, **changes))


@pytest.mark.parametrize(
    ("condition", "changes", "matches"),
    [
        ('tools = ["tag_transaction"]', {}, False),
        ('agents = ["Support-Bot"]', {}, True),
        ('agents = ["other"]', {}, False),
        ('over = { USD = "500.00" }', {}, False),
        ('over = { USD = "500.00" }', {"total": 50001}, True),
        ('over = { USD = "500.00" }', {"total": 1, "currency": "EUR"}, True),
        ('over = { USD = "500.00" }', {"total": None, "currency": ""}, False),
        ("""when = "'possible_duplicate' in warnings && customer == 'cus_1'" """, {}, True),
        ('when = "facts.disputed"', {}, False),
        ('when = "total > 100"\nagents = ["other"]', {}, False),
    ],
)
def test_a_rule_matches_when_all_its_conditions_hold(condition, changes, matches):
    assert verdict(f"{condition}\napprovals = 2", **changes).approvals == 1 + matches


@pytest.mark.parametrize("when", ["facts.missing == 1", "arguments.amount", "1 / 0 == 1"])
def test_a_rule_that_cannot_be_evaluated_counts_as_matched_but_loosens_nothing(when):
    result = verdict(f'when = "{when}"\napprovals = 3\nbulk = true\nexpires_after = "30d"')

    assert (result.approvals, result.bulk, result.expires_after) == (3, False, None)
    assert result.rules[0]["error"]


def test_the_strictest_result_wins():
    result = verdict(
        'approvals = 1\nhold = "1h"\nexpires_after = "1d"\nqueue = "Small"\nbulk = true',
        'approvals = 3\nhold = "5m"\nexpires_after = "2d"\nqueue = "Large"\nbulk = false',
    )

    assert (result.approvals, result.queue, result.bulk) == (3, "Large", False)
    assert (result.hold, result.expires_after) == (timedelta(hours=1), timedelta(days=1))


def test_only_a_reversible_write_can_run_with_no_person():
    assert (verdict().approvals, verdict(irreversible=False).approvals) == (1, 0)


def test_claims_are_confirmed_contradicted_or_not_checkable():
    facts = {"amount_paid": 100, "currency": "USD", "disputed": False, "refunds": []}
    claims = {"amount_paid": "100", "currency": "usd", "disputed": 0, "refunds": 0, "vip": True}

    assert [claim.verdict for claim in judge_claims(claims, facts)] == [
        *("confirmed", "confirmed", "contradicted", "not_checkable", "not_checkable")
    ]
