"""What people arrange among themselves: a change to the rules, and cover for an absence."""

from datetime import timedelta

from approvals.access import cover
from approvals.drafting import drafts, proposals
from console.demo.desk import Desk, person

NEW_CHECK = """
[[rules]]
name = "An ordinary quantity"
tools = ["change_shipment_items"]
when = "arguments.items.exists(i, i.quantity > 20)"
warn = "More than 20 of one product is usually a slip."
"""


def a_check_is_proposed(desk: Desk) -> None:
    """Its backtest flags rejections of the past month that no check caught."""
    admin = person("admin")
    draft = drafts.draft_of(admin)
    draft = drafts.edited(draft, draft.text + NEW_CHECK)
    drafts.save(draft)
    reason = "Insights lists rejections for 44 tea towels, and no check caught them."
    proposals.propose(by=admin, digest=draft.digest, reason=reason)


def cover_is_arranged(desk: Desk) -> None:
    """The deputy is not in finance, and sees its queue only for this week."""
    until = desk.clock.now() + timedelta(days=7)
    cover.name_deputy("analyst3", by=person("analyst2"), until=until)
