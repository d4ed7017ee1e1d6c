"""When each sample case happens: a month of history, and then the last three hours."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from console.demo.desk import Story
from console.demo.stories import (
    batches,
    decided,
    month,
    oversight,
    shipments,
    transfers,
    waiting,
    warehouse,
)

# Less than the time after which the sample rules escalate.
RECENT = timedelta(hours=3)

Entry = tuple[str, datetime, Story]


def opening(now: datetime) -> datetime:
    """When Secondkey was set up."""
    return month.morning(now, month.DAYS) - timedelta(hours=1)


def past_month(now: datetime) -> Iterator[Entry]:
    yield "shelves", opening(now), shipments.fill_shelves
    yield from month.days(now)


def last_hours(now: datetime) -> Iterator[Entry]:
    modules = (decided, transfers, batches, warehouse, waiting, oversight)
    stories = [(module, story) for module in modules for story in module.STORIES]
    for number, (module, story) in enumerate(stories):
        name = f"{module.__name__.rpartition('.')[2]}.{story.__name__}"
        yield name, now - RECENT * (1 - number / len(stories)), story
