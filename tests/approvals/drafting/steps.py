from approvals.drafting import drafts, proposals
from approvals.models import ConfigVersion, Event

RULES = """
# Agreed with finance.
[[rules]]
name = "Large refunds"
tools = ["refund_payment"]
over = { USD = "500.00", EUR = "450.00" }  # review each year
approvals = 2
escalate_after = "4h"

# A loose remark.

[[rules]]
name = "Tags"
tools = ["tag_transaction"]
queue = "Tags"
bulk = false

[[budgets]]
name = "Daily"
per = "agent"
window = "24h"
max_count = 100
"""


def write(admin, old, new):
    draft = drafts.draft_of(admin)
    assert old in draft.text
    drafts.save(drafts.edited(draft, draft.text.replace(old, new, 1)))
    return drafts.draft_of(admin)


def propose(admin, old="", new=""):
    draft = write(admin, old, new) if old else drafts.draft_of(admin)
    return proposals.propose(by=admin, digest=draft.digest, reason="As finance asked.")


def agree(proposal, admin):
    return proposals.agree(proposal.id, by=admin, digest=proposal.digest)


def text_in_force():
    return ConfigVersion.objects.latest("number").source


def trail():
    events = Event.objects.filter(type__startswith="config.", actor_kind="person").order_by("id")
    return [(event.type.removeprefix("config."), event.actor) for event in events]
