"""The geometry of the SVG charts.

Across, it is in percent, so that a chart fills any width while its text keeps its size.
"""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from console.views.insights.volume import OUTCOMES, Ending, Slot

TOP = 10
BASELINE = 190
MAX_GRID_LINES = 6
MAX_LABELS = 10


class Piece(NamedTuple):
    """A stretch along a bar."""

    outcome: Ending
    value: int
    start: float
    length: float


class Column(NamedTuple):
    slot: Slot
    x: float
    width: float
    pieces: list[Piece]


class Mark(NamedTuple):
    at: float
    text: str


class ColumnChart(NamedTuple):
    columns: list[Column]
    grid: list[Mark]
    labels: list[Mark]


class Bar(NamedTuple):
    label: str
    value: int
    # Of the sum of all values, and of the longest bar in percent.
    share: float
    length: float


def bars(values: Sequence[tuple[str, int]]) -> list[Bar]:
    numbers = [value for _, value in values]
    if not any(numbers):
        return []
    return [
        Bar(label, value, value / sum(numbers), round(100 * value / max(numbers), 2))
        for label, value in values
    ]


def stacked(values: Sequence[int], scale: float) -> list[Piece]:
    """One value for each of `OUTCOMES`, end to end."""
    return [
        Piece(outcome, value, round(sum(values[:number]) * scale, 2), round(value * scale, 2))
        for number, (outcome, value) in enumerate(zip(OUTCOMES, values, strict=True))
        if value
    ]


def column_chart(slots: Sequence[Slot]) -> ColumnChart:
    tallest = max(1, *(slot.total for slot in slots))
    step = _round_step(tallest)
    ceiling = -(-tallest // step) * step
    scale = (BASELINE - TOP) / ceiling
    share = 100 / len(slots)
    columns = [
        Column(
            slot,
            round((number + 0.14) * share, 2),
            round(0.72 * share, 2),
            [
                piece._replace(start=round(BASELINE - piece.start - piece.length, 2))
                for piece in stacked(slot.counts, scale)
            ],
        )
        for number, slot in enumerate(slots)
    ]
    every = -(-len(slots) // MAX_LABELS)
    return ColumnChart(
        columns,
        [Mark(round(BASELINE - n * scale), f"{n:,}") for n in range(0, ceiling + 1, step)],
        [
            Mark(round((number + 0.5) * share, 2), slots[number].label)
            for number in range(every // 2, len(slots), every)
        ],
    )


def _round_step(tallest: int) -> int:
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return int(next(step for step in steps if step * MAX_GRID_LINES >= tallest))
