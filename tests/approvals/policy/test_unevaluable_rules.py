"""A rule that cannot be evaluated stays closed, and does not pass its own reason off as true."""

from datetime import UTC, datetime

import pytest

from tests.approvals.policy.test_rules import verdict

TWICE = "arguments.items.exists(a, arguments.items.exists(b, a.id == b.id && a.n != b.n))"
DENY = 'deny = "An item is listed twice."'


def items(count):
    return {"items": [{"id": n, "n": n} for n in range(count)]}


def test_a_loop_over_the_limit_is_named_as_the_cause():
    denial = verdict(f'when = "{TWICE}"\n{DENY}', arguments=items(100)).denial

    assert denial.code == "denied_by_policy"
    assert "could not be evaluated: its loops take 10,000 steps or more" in denial.message
    assert "listed twice" not in denial.message
    assert verdict(f'when = "{TWICE}"\n{DENY}', arguments=items(99)).denial is None


def test_distinct_finds_a_repeat_among_thousands():
    ids = "arguments.items.map(a, a.id)"
    rule = f'when = "size({ids}.distinct()) < size(arguments.items)"\n{DENY}'
    repeated = {"items": [*items(3000)["items"], {"id": 7}]}

    assert verdict(rule, arguments=items(3000)).denial is None
    assert "listed twice" in verdict(rule, arguments=repeated).denial.message


@pytest.mark.parametrize("result", [DENY, "require_evidence = true"])
def test_a_missing_fact_is_named_as_the_cause(result):
    message = verdict(f'when = "facts.vip"\n{result}').denial.message

    assert "could not be evaluated" in message
    assert "vip" in message


def test_a_rule_that_surely_denies_gives_the_reason():
    denial = verdict(f'when = "facts.vip"\n{DENY}', 'deny = "Never."').denial

    assert denial.message == "Denied by the rule “R1”: Never."


@pytest.mark.parametrize(
    "when",
    [
        "sum([0.1, 0.2]) == 0.3",
        "sum(['10.10', '0.20', 1]) == 11.3",
        "sum([]) == 0 && sum([1, 2]) - 3 == 0",
        "now - timestamp('2026-02-28T00:00:00Z') == duration('24h')",
    ],
)
def test_sum_is_exact_and_now_is_the_given_moment(when):
    asked = verdict(f'when = "{when}"\napprovals = 2', now=datetime(2026, 3, 1, tzinfo=UTC))

    assert asked.rules == [{"name": "R0", "version": 0}]
