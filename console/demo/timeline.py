"""When each sample case happens: a month of history, and then the last three hours."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from console.demo.desk import Story
from console.demo.stories import (
    batches,
    compliance,
    decided,
    month,
    oversight,
    shipments,
    transfers,
    waiting,
    warehouse,
)

DAYS = 30
# Less than the time after which the sample rules escalate.
RECENT = timedelta(hours=3)

# By how many days ago. They follow that day's routine.
AFTERNOONS: dict[int, list[Story]] = {
    30: [compliance.held_for_a_claim],
    26: [decided.paid],
    24: [decided.denied_by_a_rule, decided.withdrawn],
    22: [decided.paid_with_two_approvals],
    20: [decided.reversible_writes],
    18: [warehouse.left_to_expire],
    15: [compliance.found_and_explained],
    13: [decided.paused_and_resumed, decided.amended],
    12: [compliance.forgotten_on_request],
    9: [transfers.transfer_made],
    7: [batches.finished],
    5: [decided.document_sent, decided.rejected],
    2: [
        warehouse.a_table_and_a_failed_check,
        warehouse.an_id_from_nowhere,
        warehouse.a_long_text,
        warehouse.several_writes_in_a_thread,
        warehouse.a_check_that_cannot_be_made,
        warehouse.edited_by_a_reviewer,
        waiting.contradicted_claim,
        waiting.asked_again,
    ],
    1: [waiting.routine, waiting.asked_by_a_person, batches.waiting],
}
LAST_HOURS: list[Story] = [
    decided.still_at_the_bank,
    decided.outcome_unknown,
    decided.failed_late,
    decided.refunded_behind_our_back,
    waiting.possible_duplicate,
    waiting.large,
    waiting.open_dispute,
    transfers.transfer_to_make,
    transfers.transfer_to_approve,
    waiting.awkward_summaries,
    waiting.from_a_customer_chat,
    waiting.questions,
    waiting.chargebacks,
    waiting.sales,
    warehouse.a_definition_changes,
    oversight.a_check_is_proposed,
    oversight.cover_is_arranged,
    waiting.beyond_the_analysts,
    waiting.in_its_cancel_window,
]


class Entry(NamedTuple):
    name: str
    start: datetime
    story: Story


def opening(now: datetime) -> datetime:
    """When Secondkey was set up."""
    return now.replace(hour=8, minute=0) - timedelta(days=DAYS)


def past_month(now: datetime) -> Iterator[Entry]:
    yield _entry(shipments.fill_shelves, opening(now))
    mornings = [opening(now) + timedelta(days=day, hours=1) for day in range(DAYS)]
    for day, work in enumerate(month.share_out(mornings)):
        yield Entry(f"day_{day}", mornings[day], partial(month.working_day, work))
        for number, story in enumerate(AFTERNOONS.get(DAYS - day, [])):
            yield _entry(story, mornings[day] + timedelta(hours=5, minutes=23 * number))


def last_hours(now: datetime) -> Iterator[Entry]:
    for number, story in enumerate(LAST_HOURS):
        yield _entry(story, now - RECENT * (1 - number / len(LAST_HOURS)))


def _entry(story: Story, start: datetime) -> Entry:
    return Entry(f"{story.__module__.rpartition('.')[2]}.{story.__name__}", start, story)
