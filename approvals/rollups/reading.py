"""The tallies of one period, in which stale quarter-hours are counted from their rows."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil, floor
from typing import NamedTuple

from approvals.models.rollups import QUARTER_SECONDS
from approvals.models.trips import execute
from approvals.rollups.counting import IN_QUARTERS, OUTCOMES, SPANS, TOTALS, seconds_series
from approvals.rollups.tallies import do_not_compile

_STALE = "SELECT DISTINCT quarter FROM approvals_stalequarter WHERE quarter >= $1 AND quarter < $2"
_FROM_ROWS = f"""
    SELECT series, CASE WHEN series = '{OUTCOMES}' THEN start END, key, sum(count)::bigint,
        sum(amount)
    FROM ({IN_QUARTERS}) AS counted WHERE queue <> ALL($2::text[]) GROUP BY 1, 2, 3
"""
_FROM_TALLIES = """
    SELECT series, slot, key, sum(sign * count)::bigint, sum(sign * amount)
    FROM unnest($1::int[], $2::int[], $3::int[], $4::int[]) AS block(slot, span, start, sign),
        unnest($5::text[]) AS wanted,
        LATERAL (
            SELECT series, key, count, amount FROM approvals_tally
            WHERE span = block.span AND start = block.start AND series = wanted
                AND queue <> ALL($6::text[])
            OFFSET 0
        ) AS tally
    GROUP BY 1, 2, 3
"""

Key = tuple[str, ...]


class Block(NamedTuple):
    slot: int
    span: int
    start: int
    sign: int = 1


class Total(NamedTuple):
    key: Key
    times: int
    amount: int


class Tallies:
    """From the first of `edges` to the last. Use it inside one snapshot of the database."""

    def __init__(self, edges: Sequence[datetime], hidden_queues: Iterable[str] = ()) -> None:
        do_not_compile()
        self._edges = [floor(edge.timestamp() / QUARTER_SECONDS) for edge in edges]
        self._hidden = list(hidden_queues)
        self._counts: dict[tuple[str, int], Counter[Key]] = defaultdict(Counter)
        self._amounts = Counter[Key]()
        start, end = self._edges[0], self._edges[-1]
        stale = [quarter for (quarter,) in execute(_STALE, start, end)]
        for series, quarter, *tally in execute(_FROM_ROWS, stale, self._hidden) if stale else ():
            self._add(series, 0 if quarter is None else self._slot_of(quarter), *tally)
        # What the tallies hold of a stale quarter-hour is taken out again.
        self._whole = [*_blocks(0, start, end), *(Block(0, 1, it, -1) for it in stale)]
        self._read([TOTALS], self._whole)
        slots = [_blocks(slot, *ends) for slot, ends in enumerate(pairwise(self._edges))]
        by_slot = [block for blocks in slots for block in blocks]
        self._read([OUTCOMES], by_slot + [Block(self._slot_of(it), 1, it, -1) for it in stale])

    def states_in(self, slot: int) -> dict[str, int]:
        """Where the actions stand that were staged between that edge and the next."""
        return {state: count for (state,), count in self._counts[OUTCOMES, slot].items() if count}

    def totals(self, kind: str) -> list[Total]:
        """`counting` says what each kind's key is made of."""
        return [
            Total(key[1:], count, self._amounts[key])
            for key, count in self._counts[TOTALS, 0].items()
            if count and key[0] == kind
        ]

    def lengths(self, kind: str) -> dict[str, Counter[int]]:
        """By whose they are, and in seconds: rounded down to a step of a minute to a day."""
        found: dict[str, Counter[int]] = defaultdict(Counter)
        for (whose, start), count, _ in self.totals(kind):
            found[whose][int(start)] += count
        return found

    def percentiles(self, kind: str, *shares: float) -> dict[tuple[str, float], timedelta]:
        """Of whole seconds, by whose they are. One that falls between two is interpolated."""
        places = {}
        for whose, lengths in self.lengths(kind).items():
            for share in shares:
                rank = share * (lengths.total() - 1)
                around = [_at_rank(lengths, it) for it in (floor(rank), ceil(rank))]
                series = [(seconds_series(kind, whose, start), rest) for start, rest in around]
                places[whose, share] = rank % 1, series
        if places:
            self._read({name for _, it in places.values() for name, _ in it}, self._whole)
        found = {}
        for which, (between, series) in places.items():
            below, above = (self._second_at(name, rank) for name, rank in series)
            found[which] = timedelta(seconds=below + between * (above - below))
        return found

    def _second_at(self, series: str, rank: int) -> int:
        seconds = Counter({int(key): count for (key,), count in self._counts[series, 0].items()})
        return _at_rank(seconds, rank)[0]

    def _slot_of(self, quarter: int) -> int:
        return bisect_right(self._edges, quarter) - 1

    def _read(self, series: Iterable[str], blocks: list[Block]) -> None:
        columns = [[block[column] for block in blocks] for column in range(len(Block._fields))]
        # PostgreSQL expects few rows and would sort them, which takes three times as long.
        execute("SET LOCAL enable_sort = off")
        for row in execute(_FROM_TALLIES, *columns, list(series), self._hidden):
            self._add(*row)
        execute("SET LOCAL enable_sort TO DEFAULT")

    def _add(self, series: str, slot: int, key: list[str], count: int, amount: int) -> None:
        self._counts[series, slot][tuple(key)] += count
        if amount:
            self._amounts[tuple(key)] += int(amount)


def _blocks(slot: int, start: int, end: int) -> list[Block]:
    """Few that come to these quarter-hours. Seven days may be read as eight, less one."""

    def between(span: int, since: int, until: int) -> list[Block]:
        sign = 1 if since < until else -1
        starts = range(min(since, until), max(since, until), span)
        return [Block(slot, span, it, sign) for it in starts]

    ways: list[list[Block]] = []
    ends: list[Block] = []
    for span, wider in pairwise(SPANS):
        # Over a longer stretch, wider blocks are always fewer.
        if end - start < 2 * wider:
            ways.append(ends + between(span, start, end))
        first, last = (round(edge / wider) * wider for edge in (start, end))
        ends += between(span, start, first) + between(span, last, end)
        start, end = first, last
    return min([*ways, ends + between(SPANS[-1], start, end)], key=len)


def _at_rank(counts: Counter[int], rank: int) -> tuple[int, int]:
    """The value with that many before it, and how many of those are equal to it."""
    value = 0
    for value in sorted(counts):
        if rank < counts[value]:
            break
        rank -= counts[value]
    return value, rank
