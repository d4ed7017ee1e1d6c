"""What each released format stored opens whole in this version."""

import json
from collections import Counter

from tests.upgrades import sets
from tests.upgrades.visiting import running_with


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_register_is_whole(stored, secondkey, expected=lambda row: row):
    """Later versions may add columns."""
    then = lines((stored / "register.jsonl").read_text("utf-8"))
    now = lines(secondkey("audit", "export", "--register", "--format", "jsonl", "--output", "-"))
    for was, row in zip(then, now, strict=True):
        assert {name: row[name] for name in was} == expected(was)
    return then


def once_restored(row):
    """What is unsent returns to people, unless its provider can be asked whether it was sent."""
    if row["connector"] in ("office", "stripe") or row["outcome"] not in ("pending", "approved"):
        return row
    undecided = {"outcome": "pending", "approvers": "", "decided_by": "", "decided_at": None}
    return row | undecided | {"warnings": "maybe_sent"}


def assert_no_row_is_changed(before, after):
    """Later versions may add tables, columns and rows."""
    for table, rows in before.items():
        columns = sorted(rows[0]) if rows else ()
        then, now = (
            Counter(json.dumps([row[name] for name in columns]) for row in each)
            for each in (rows, after[table])
        )
        assert not then - now, table


def test_the_first_format_is_stored():
    assert "format-1" in sets.RELEASED


def test_its_backup_restores(stored, secondkey):
    secondkey("restore", stored / "backup.zip")

    assert_register_is_whole(stored, secondkey, once_restored)


def test_its_database_upgrades_and_work_goes_on(
    stored, secondkey, offline, new_folder, fakes, tmp_path
):
    notes = sets.read(stored, "notes.json")
    key = ("--key", stored / "first-key.pub")
    sets.leave_as_that_version_did(stored, new_folder)
    rows = sets.rows_by_table(new_folder)

    secondkey("migrate")

    assert_no_row_is_changed(rows, sets.rows_by_table(new_folder))
    secondkey("audit", "verify", stored / "bundle.zip", *key)
    register = assert_register_is_whole(stored, secondkey)
    (waiting,) = [row for row in register if row["action_id"] == notes["half_approved"]]
    fakes.office.add_payment(waiting["payment"], 10000, "USD", waiting["customer"])
    where = {"env": offline, "folder": new_folder, "scratch": tmp_path}
    configuration = secondkey("config", "show")
    with running_with(fakes, configuration, **where, agent_key=notes["agent_key"]) as site:
        auditor = site.person("compliance")
        pages = [auditor.open(f"/actions/{row['action_id']}/") for row in register]
        assert {page.status for page in pages} == {200}

        site.approve("senior", f"/actions/{waiting['action_id']}/")
        paid = site.outcome(waiting["action_id"])
        body = {name: paid[name] for name in ("tool", "arguments")}
        body["case"] = {"summary": waiting["summary"]}
        retry = site.api("actions", "POST", json=body, headers={"Idempotency-Key": "open"})
        by_key = site.api("actions?idempotency_key=open").json()["items"]

    assert paid["state"] == "succeeded"
    assert (retry.status_code, retry.json()["id"]) == (200, paid["id"])
    assert [(each["id"], each["idempotency_key"]) for each in by_key] == [(paid["id"], "open")]
    assert [(r["action_id"], r["amount"]) for r in fakes.office.refunds] == [(paid["id"], 7500)]
    secondkey("audit", "export", "--output", tmp_path / "now.zip")
    secondkey("audit", "verify", tmp_path / "now.zip", *key, "--checkpoint", stored / "bundle.zip")
    secondkey("audit", "check")
