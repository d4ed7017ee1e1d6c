"""What Insights counts, as SQL that turns actions and decisions into tallies.

The migration that made the tallies runs this too. To count something else, add a migration that
counts again. Tallies hold no customer and no free text, so an erasure leaves them as they are.
"""

from datetime import timedelta
from itertools import pairwise

from approvals.models.rollups import DECISIONS, QUARTER_SECONDS, listed, quarter_of
from approvals.values.states import WAITING

# In quarter-hours: one, two hours, a day and eight days. Each divides the next.
SPANS = (1, 8, 96, 768)
# Too short to have read a case.
QUICK = timedelta(seconds=10)
# A longer gap is a break, and says nothing about pace. The trigger on events assumes this length.
BREAK = timedelta(minutes=30)

# The series that is read for each column of the chart, and the one that is read for the period.
OUTCOMES, TOTALS = "outcomes", "totals"


def seconds_series(kind: str, whose: str, start: int) -> str:
    """The series with each second of the step that a percentile falls in."""
    return f"{kind} {start} {whose}"


def _timed(kind: str, whose: str) -> str:
    """A length of time is counted twice: by a step that widens with it, and by its second."""
    start = """CASE
        WHEN seconds < 3600 THEN seconds / 60 * 60
        WHEN seconds < 14400 THEN seconds / 600 * 600
        WHEN seconds < 86400 THEN seconds / 3600 * 3600
        ELSE seconds / 86400 * 86400
    END::text"""
    return f"""
        SELECT '{TOTALS}', ARRAY['{kind}', {whose}, {start}], 0 WHERE seconds IS NOT NULL
        UNION ALL
        SELECT '{kind} ' || {start} || ' ' || {whose}, ARRAY[seconds::text], 0
        WHERE seconds IS NOT NULL
    """


def _seconds(length: str) -> str:
    return f"greatest(0, floor(date_part('epoch', {length})))::bigint"


# An amended action counts once, when its agent staged it, and as its last amendment stands:
# an edit can change its currency, and move it to a queue that is hidden.
# Amendments and undos are staged by people, so they say nothing about an agent or the queue.
# The `decided_at` of a stopped action is the time of the stop, and no longer that of its approval.
_ACTIONS = f"""
    SELECT {quarter_of("created_at")} AS start, queue, agent_id, state, reason_code, checks,
        effect, incoming, decided, staged_by_id IS NULL AS from_agent,
        CASE WHEN amends_id IS NULL THEN coalesce(last_state, state) END AS last_state,
        CASE WHEN last_state IS NULL THEN amount ELSE last_amount END AS last_amount,
        coalesce(last_queue, queue) AS last_queue,
        coalesce(last_currency, currency) AS last_currency,
        coalesce(last_exponent, exponent) AS last_exponent,
        CASE WHEN decided AND staged_by_id IS NULL AND decided_at IS NOT NULL
            AND (state = 'cancelled' AND error ->> 'code' = 'stopped') IS NOT TRUE
            THEN {_seconds("decided_at - created_at")}
        END AS seconds
    FROM approvals_action action
    CROSS JOIN LATERAL (
        SELECT decided_by_id IS NOT NULL AND approvals_needed > 0 AND state NOT IN {listed(WAITING)}
    ) AS by_people(decided)
    LEFT JOIN LATERAL (
        WITH RECURSIVE later AS (
            SELECT id, state, queue, amount, currency, exponent
            FROM approvals_action WHERE amends_id = action.id
            UNION ALL
            SELECT next.id, next.state, next.queue, next.amount, next.currency, next.exponent
            FROM later JOIN approvals_action next ON next.amends_id = later.id
        )
        SELECT state, queue, amount, currency, exponent FROM later
        WHERE state <> 'superseded' AND action.state = 'superseded' AND action.amends_id IS NULL
        LIMIT 1
    ) AS amendment(last_state, last_queue, last_amount, last_currency, last_exponent) ON true
    WHERE created_at >= since AND created_at < until
"""
_OF_ITS_LAST_VERSION = f"""
    SELECT '{OUTCOMES}', ARRAY[last_state], 0::bigint WHERE last_state <> 'superseded'
    UNION ALL
    SELECT '{TOTALS}',
        ARRAY['money', last_state, last_currency, last_exponent::text, effect, incoming::text],
        last_amount
    WHERE last_state <> 'superseded' AND last_amount > 0 AND last_exponent IS NOT NULL
"""
_OF_AN_ACTION = f"""
    SELECT '{TOTALS}', ARRAY['agent', agent_id, state, reason_code, decided::text], 0::bigint
    WHERE from_agent
    UNION ALL
    SELECT '{TOTALS}', ARRAY['rejection', (checks @> '[{{"result": "failed"}}]')::text], 0
    WHERE state = 'rejected'
    UNION ALL
    SELECT '{TOTALS}', ARRAY['check', item ->> 'name', item ->> 'result', CASE
        WHEN state IN ('rejected', 'superseded') THEN state WHEN decided THEN 'approved' ELSE ''
    END], 0
    FROM jsonb_array_elements(checks) AS item WHERE checks <> '[]'
    UNION ALL
    {_timed("wait", "''")}
"""

_BREAK = f"interval '{BREAK.seconds} seconds'"
# `OFFSET 0` keeps PostgreSQL from parsing an event once for each use of its detail.
_DECISIONS = f"""
    SELECT {quarter_of("at")} AS start, actor, type, bulk, warned, on_its_own,
        coalesce((SELECT queue FROM approvals_action WHERE id = action_id), '') AS queue,
        CASE WHEN on_its_own AND gap < {_BREAK} THEN {_seconds("gap")} END AS seconds
    FROM (
        SELECT at, actor, type, action_id,
            detail @> '{{"bulk": true}}' OR detail -> 'batch' IS NOT NULL AS bulk,
            detail -> 'warnings' -> 0 IS NOT NULL AS warned,
            at - lag(at) OVER earlier AS gap, lag(type) OVER earlier AS previous
        FROM (
            SELECT id, at, actor, type, action_id, canonical::jsonb -> 'detail' AS detail
            FROM approvals_event
            WHERE type IN {listed(DECISIONS)} AND actor_kind = 'person'
                AND at >= since - {_BREAK} AND at < until
            OFFSET 0
        ) AS event
        WINDOW earlier AS (PARTITION BY actor COLLATE "C" ORDER BY at, id)
    ) AS paced, LATERAL (
        SELECT type = 'action.approval_given' AND NOT bulk
            AND (previous = 'action.superseded' AND gap < {_BREAK}) IS NOT TRUE
    ) AS approval(on_its_own)
    WHERE at >= since
"""
_OF_A_DECISION = f"""
    SELECT '{TOTALS}', ARRAY[
        'decision', actor, type, bulk::text, warned::text, on_its_own::text,
        (seconds < {QUICK.seconds} IS TRUE)::text
    ], 0::bigint
    UNION ALL
    {_timed("pace", "actor")}
"""


def _counted(stretches: str) -> str:
    # `OFFSET 0` makes each stretch of time one scan of an index.
    return f"""
        SELECT start, series COLLATE "C", queue COLLATE "C", key COLLATE "C",
            count(*) AS count, sum(amount) AS amount
        FROM ({stretches}) AS stretch(since, until), LATERAL (
            SELECT start, fact.* FROM ({_ACTIONS} OFFSET 0) AS action, LATERAL (
                SELECT last_queue, * FROM ({_OF_ITS_LAST_VERSION}) AS of_last
                UNION ALL
                SELECT queue, * FROM ({_OF_AN_ACTION}) AS of_own
            ) AS fact
            UNION ALL
            SELECT start, queue, fact.* FROM ({_DECISIONS} OFFSET 0) AS decision,
                LATERAL ({_OF_A_DECISION}) AS fact
        ) AS fact(start, queue, series, key, amount)
        GROUP BY 1, 2, 3, 4
    """


# Both give the tallies of single quarter-hours: of those in the list `$1`, and of all time.
IN_QUARTERS = _counted(f"""
    SELECT to_timestamp(quarter * {QUARTER_SECONDS}.0),
        to_timestamp((quarter + 1) * {QUARTER_SECONDS}.0)
    FROM unnest($1::int[]) AS quarter
""")
EVER = _counted("SELECT '-infinity'::timestamptz, 'infinity'::timestamptz")


def in_every_span(quarters: str) -> str:
    """Adds tallies of quarter-hours up. Those that come to nothing are left out."""
    return f"""
        SELECT span, start / span * span AS start, series, queue, key,
            sum(count) AS count, sum(amount) AS amount
        FROM ({quarters}) AS quarter, unnest(ARRAY{list(SPANS)}) AS span
        GROUP BY 1, 2, 3, 4, 5 HAVING sum(count) <> 0 OR sum(amount) <> 0
    """


ADD_TALLIES = "INSERT INTO approvals_tally AS kept (span, start, series, queue, key, count, amount)"


def _add_from_narrower(narrower: int, span: int) -> str:
    return f"""
        {ADD_TALLIES}
        SELECT {span}, start / {span} * {span}, series, queue, key, sum(count), sum(amount)
        FROM approvals_tally WHERE span = {narrower} GROUP BY 2, 3, 4, 5 ORDER BY 2, 3, 4, 5;
    """


# In the order of the index, so that what is read together lies together.
COUNT_EVERYTHING = f"""
    SET LOCAL work_mem = '64MB';
    SET LOCAL jit = off;
    DELETE FROM approvals_tally;
    {ADD_TALLIES} SELECT {SPANS[0]}, * FROM ({EVER}) AS quarter ORDER BY 2, 3, 4, 5;
    {"".join(_add_from_narrower(*spans) for spans in pairwise(SPANS))}
    ANALYZE approvals_tally
"""
