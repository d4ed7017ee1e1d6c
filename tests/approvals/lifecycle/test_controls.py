"""Rules, budgets and approver limits, as they act on real actions."""

import pytest

from approvals.config.active import active
from approvals.policy.authority import unapprovable, who_can
from approvals.policy.budgets import usage
from approvals.values.errors import Forbidden

LARGE = '[[rules]]\nname = "Large"\nover = { USD = "500.00" }\napprovals = 2\n'


def budget(per="agent", limit='max = { USD = "100.00" }'):
    return f'[[budgets]]\nname = "Daily"\nper = "{per}"\nwindow = "24h"\n{limit}\n'


def test_splitting_a_refund_does_not_get_under_a_threshold(world):
    world.configure(LARGE)
    payment = world.payment(200000)
    first = world.refund(payment, 30000)
    assert first.approvals_needed == 1

    second = world.refund(payment, 20001)

    assert (world.fresh(first).approvals_needed, second.approvals_needed) == (2, 2)
    assert second.rules == [{"name": "Large", "version": 2}]


def test_a_paid_refund_counts_towards_a_threshold_for_24_hours(world):
    world.configure(LARGE)
    payment = world.payment(200000)
    world.paid_refund(payment, 40000)
    world.pass_time(hours=23)
    assert world.reject(world.refund(payment, 20000)).approvals_needed == 2

    world.pass_time(hours=2)

    assert world.refund(payment, 20000).approvals_needed == 1


def test_a_stricter_configuration_binds_what_is_still_waiting(world):
    waiting = world.refund(amount=60000)
    approved = world.approve(world.refund(amount=60000))
    fraud = world.approve(world.refund(reason="fraudulent"), reason="Checked.")

    world.configure(
        LARGE
        + """[[rules]]\nname = "Fraud"\nwhen = "arguments.reason == 'fraudulent'"\ndeny = "No." """
    )

    assert world.fresh(waiting).approvals_needed == 2
    assert [world.run(a).state for a in (approved, fraud)] == ["pending", "cancelled"]
    assert world.run(world.approve(approved, by=world.senior)).state == "succeeded"


def test_a_looser_configuration_lowers_nothing(world):
    world.configure(LARGE)
    action = world.refund(amount=60000)

    world.configure()

    assert world.approve(action).state == "pending"


def test_a_new_hold_binds_what_is_approved(world):
    action = world.approve(world.refund())

    world.configure('[[rules]]\nname = "Wait"\nhold = "1h"')

    assert world.run(action).state == "approved"
    world.pass_time(minutes=61)
    assert world.run(action).state == "succeeded"


def test_facts_that_change_after_approval_bring_their_rule_into_play(world):
    world.configure('[[rules]]\nname = "Again"\nwhen = "size(facts.refunds) > 0"\ndeny = "No."')
    action = world.approve(world.refund())
    world.office.refund_in_dashboard(action.target, 1)

    assert world.run(world.run(action)).state == "cancelled"
    assert world.office.executions == 0


def test_a_rule_sends_a_reversible_write_to_review(world):
    world.configure('[[rules]]\nname = "Tags"\ntools = ["tag_transaction"]\nrole = "senior"')
    action = world.stage("tag_transaction", transaction_id=world.payment(), tag="vip")

    with pytest.raises(Forbidden, match="only a senior"):
        world.approve(action)
    assert world.run(world.approve(action, by=world.senior)).state == "succeeded"


def test_a_rule_can_require_evidence(world):
    world.configure('[[rules]]\nname = "Proof"\nrequire_evidence = true')

    with pytest.raises(Forbidden, match=r"add a link to case\.evidence"):
        world.refund()
    assert world.refund(evidence=[{"label": "Ticket", "url": "https://example.com/1"}])


def test_a_budget_counts_open_unknown_and_paid_actions_but_not_rejected_ones(world):
    world.configure(budget())
    world.reject(world.refund(amount=9000))
    world.paid_refund(amount=3000)
    world.office.fault("execute", "500")
    assert world.paid_refund(amount=3000).state == "unknown"
    world.refund(amount=3000)

    with pytest.raises(Forbidden, match=r"has \$10.00 left"):
        world.refund(amount=1001)
    assert [(use.subject, use.sums, use.count) for use in usage(active())] == [
        ("support-bot", {"USD": 9000}, 3)
    ]
    world.pass_time(hours=25)
    with pytest.raises(Forbidden, match=r"has \$40.00 left"):
        world.refund(amount=4001)


@pytest.mark.parametrize(
    ("per", "other_agent_fits", "other_customer_fits"),
    [("agent", True, False), ("customer", False, True), ("all", False, False)],
)
def test_a_budget_is_shared_as_it_says(world, per, other_agent_fits, other_customer_fits):
    world.configure(budget(per, "max_count = 1"))
    *_, other = world.add_agent("other-bot")
    world.refund(world.payment(customer="cus_a"))

    def fits(customer, caller):
        try:
            return bool(world.refund(world.payment(customer=customer), caller=caller))
        except Forbidden:
            return False

    assert (fits("cus_a", other), fits("cus_b", None)) == (other_agent_fits, other_customer_fits)


def test_a_currency_that_a_budget_does_not_list_has_none_left(world):
    world.configure(budget())

    with pytest.raises(Forbidden, match=r"allows no EUR\. Waiting will not help"):
        world.refund(amount=1, currency="EUR")


def test_a_new_budget_holds_back_what_was_staged_before_it(world):
    first, second = (world.approve(world.refund(amount=6000)) for _ in range(2))
    world.configure(budget())

    assert world.run(first).state == "succeeded"
    assert world.run(second).error["code"] == "over_budget"
    world.pass_time(hours=25)
    assert world.run(second).state == "succeeded"


LIMITS = """
[approver_limits.analyst]
per_action = { USD = "100.00" }
per_day = { USD = "150.00" }
"""


def test_an_approver_has_a_limit_for_one_action_and_for_24_hours(world):
    world.configure(LIMITS)
    large = world.refund(amount=10001)
    with pytest.raises(Forbidden, match=r"up to \$100.00 in one action"):
        world.approve(large)
    assert who_can(large, active()) == [world.senior]

    world.paid_refund(amount=10000)
    next_one = world.refund(amount=5001)
    with pytest.raises(Forbidden, match=r"\$50.00 of that is left"):
        world.approve(next_one)
    world.pass_time(hours=25)
    assert world.approve(next_one).state == "approved"


def test_splitting_does_not_get_under_an_approvers_limit(world):
    world.configure(LIMITS)
    payment = world.payment(50000)
    world.paid_refund(payment, 6000)

    with pytest.raises(Forbidden, match=r"already approved \$60.00"):
        world.approve(world.refund(payment, 5000))


def test_a_persons_own_limit_replaces_that_of_their_role(world):
    from approvals.access.people import update_person

    world.configure(LIMITS)
    update_person("analyst", limits={"per_action": {"USD": 12000}}, by=None)

    assert world.approve(world.refund(amount=12000)).state == "approved"


def test_an_action_that_too_few_people_could_approve_is_known(world):
    world.configure(LIMITS + LARGE)
    small, large, foreign = world.refund(), world.refund(amount=60000), world.refund(currency="EUR")

    assert unapprovable([small, large, foreign], active()) == {large.id, foreign.id}
