"""Peak memory of `secondkey audit export` at two sizes of log, in a data folder of its own.

python -m tests.benchmarks.export_memory [--events 1000000] [--format csv ...]
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys

from console.stack.servers import Postgres, Redis
from tests.harness import isolation

MAX_RATIO = 1.2
FORMATS = ["csv", "jsonl", "xlsx", "bundle"]
SECONDKEY = [sys.executable, "-c", "from console.cli import main; main()"]

# Rejections with a reason, so that every event has an amount and a personal part.
GENERATE = """
    WITH made AS (
        SELECT n, timestamptz '2026-01-01' + n * interval '1 second' AS at, md5(n::text) AS salt,
            'act_' || left(md5('action' || n), 26) AS action_id, 'ch_' || n AS target,
            'cus_' || n %% 50000 AS customer,
            '{"reason":"Order ' || n || ' was not returned, says Zoë."}' AS personal
        FROM generate_series(%s, %s) n
    ), events AS (
        INSERT INTO approvals_event
            (id, at, type, actor_kind, actor, agent, tool, action_id, target, customer, canonical)
        SELECT -n, at, 'action.rejected', 'person', 'analyst', 'support-bot', 'refund_payment',
            action_id, target, customer, format(
                '{"action_id":"%%s","actor":"analyst","actor_kind":"person","agent":"support-bot",'
                '"at":"%%s+00:00","customer":"%%s","detail":{"amount":%%s,"currency":"USD",'
                '"exponent":2,"from":"pending","reason_code":"not_eligible","to":"rejected"},'
                '"personal_digest":"%%s","serial":%%s,"target":"%%s","tool":"refund_payment",'
                '"type":"action.rejected","version":1}',
                action_id, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US'), customer,
                1 + n %% 90000, encode(sha256(convert_to(salt || personal, 'utf8')), 'hex'),
                -n, target
            )
        FROM made RETURNING id, canonical
    ), parts AS (
        INSERT INTO approvals_eventpersonal (event_id, salt, canonical)
        SELECT -n, salt, personal FROM made
    )
    SELECT id, canonical FROM events
"""


def grow(first, last):
    import django

    django.setup()
    from django.db import connection

    from approvals.audit.sealing import open_log, sealing_lock

    with connection.cursor() as cursor:
        for start in range(first, last + 1, 10_000):
            with sealing_lock():
                cursor.execute(GENERATE, [start, min(start + 9_999, last)])
                open_log().append(cursor.fetchall())
        cursor.execute("ANALYZE")


def measure(*arguments):
    """The command's peak resident memory in MB, its processor seconds, and what it said."""
    process = subprocess.Popen(
        [*SECONDKEY, "audit", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    said = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_maxrss / per_mb, usage.ru_utime + usage.ru_stime, said


def export_all(folder, formats, events):
    peaks = {}
    for format in formats:
        file = folder.path / "export"
        peaks[format], seconds, said = measure("export", "--format", format, "--output", file)
        rows = int(re.search(r"([\d,]+)$", said)[1].replace(",", ""))
        assert rows > events
        size = file.stat().st_size / 2**20
        show(format, rows, peaks[format], seconds, f"{size:,.0f} MB file")
        if format == "bundle":
            key = folder.path / "key"
            key.write_text(measure("key")[2])
            peaks["verify"], seconds, said = measure("verify", file, "--key", key)
            show("verify", rows, peaks["verify"], seconds, said.partition(".")[0])
        file.unlink()
    return peaks


def show(name, rows, peak, seconds, note):
    print(
        f"{name:7}{rows:>10,} events {peak:5.0f} MB peak {seconds:5.0f} s CPU  {note}", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="against a tenth as many")
    parser.add_argument("--format", action="append", choices=FORMATS)
    options = parser.parse_args()
    with (
        isolation.own_data_folder() as folder,
        Postgres(folder, durable=False).in_use(),
        Redis(folder).in_use(),
    ):
        isolation.point_at(folder)
        measure("check")
        peaks, made = [], 0
        for events in (options.events // 10, options.events):
            # In a process of its own, since a child inherits its parent's peak.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(grow, (made + 1, events))
            made = events
            peaks.append(export_all(folder, options.format or FORMATS, events))
    ratios = {name: peaks[1][name] / peak for name, peak in peaks[0].items()}
    for name, ratio in ratios.items():
        print(f"{name:7}{ratio:5.2f}x the memory (target: at most {MAX_RATIO}x)")
    sys.exit(max(ratios.values()) > MAX_RATIO)


if __name__ == "__main__":
    main()
