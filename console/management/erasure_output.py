"""What `secondkey audit erase` prints."""

from approvals.compliance.holdings import Holdings
from approvals.compliance.legal_holds import holds_against


def preview_lines(held: Holdings) -> list[str]:
    counts = [f"  {what}: {count:,}" for what, count in held.removable.items()]
    return [
        *([f"No customer is known for {held.customer}: a guest's."] if held.is_guest else []),
        f"Erasing {held.customer} would remove:",
        *counts,
        "  Every stored export",
        "  Every upload that is not confirmed",
        *(f"It would wait for {it.id}, which is {it.state}." for it in held.open_actions()),
        *hold_lines(held),
        *remnant_lines(held),
    ]


def hold_lines(held: Holdings) -> list[str]:
    return [
        f"Legal hold {hold.pk}, for {hold.reference!r}, stops it until it is released."
        for hold in holds_against(held)
    ]


def remnant_lines(held: Holdings) -> list[str]:
    # As a literal, so that an agent's text cannot steer the terminal.
    lines = [f"  {it.name!r}: {it.text!r} (event {it.event_id})" for it in held.remnants]
    return ["This text remains, since sealed events keep it for good:", *lines] if lines else []
