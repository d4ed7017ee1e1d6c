"""What each released format stored opens whole in this version, through public interfaces alone."""

import json
import subprocess
from pathlib import Path

import httpx
import pytest

from console.stack import archive
from console.stack.binaries import program
from console.stack.folder import SECRET_FILES
from console.stack.servers import Postgres
from tests.factories import PASSWORD
from tests.faults.clients import Balancer, Reviewer, form_with
from tests.harness.commands import Running, run

STORED = sorted(backup.parent for backup in Path(__file__).parent.glob("*/backup.zip"))
each_version = pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)


@pytest.fixture
def secondkey(new_install, new_folder):
    def succeed(*arguments):
        result = run(*arguments, env=new_install)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    with Postgres(new_folder, durable=False).in_use():
        yield succeed


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_register_is_whole(stored, secondkey):
    """Later versions may add columns."""
    then = lines((stored / "register.jsonl").read_text("utf-8"))
    now = lines(secondkey("audit", "export", "--register", "--format", "jsonl", "--output", "-"))
    assert [{name: row[name] for name in then[0]} for row in now] == then
    return then


def leave_as_that_version_did(stored, folder):
    with archive.opened(stored / "backup.zip") as (manifest, dump):
        load = [program("pg_restore"), "--no-owner", f"--dbname={folder.database_url}"]
        subprocess.run(load, stdin=dump, check=True)
    for variable, key in manifest.keys.items():
        folder.write(SECRET_FILES[variable], key)


def test_a_version_is_stored():
    assert STORED


@each_version
def test_its_backup_restores(stored, secondkey):
    secondkey("restore", stored / "backup.zip")

    assert_register_is_whole(stored, secondkey)


@each_version
def test_its_database_upgrades_and_work_goes_on(
    stored, secondkey, new_install, new_folder, office, tmp_path
):
    notes = json.loads((stored / "notes.json").read_text())
    key = ("--key", stored / "first-key.pub")
    leave_as_that_version_did(stored, new_folder)

    secondkey("migrate")

    secondkey("audit", "verify", stored / "bundle.zip", *key)
    register = assert_register_is_whole(stored, secondkey)
    (waiting,) = [row for row in register if row["action_id"] == notes["half_approved"]]
    office.add_payment(waiting["payment"], 10000, "USD", waiting["customer"])
    configuration = secondkey("config", "show")
    old_address = configuration.partition('base_url = "')[2].partition('"')[0]
    (file := tmp_path / "secondkey.toml").write_text(configuration.replace(old_address, office.url))
    with Running("up", "--config", file, "--port", 0, env=new_install, log=tmp_path / "log") as up:
        up.wait_for("Serving the actions").wait_for("Ctrl-C")
        address = httpx.URL(new_folder.read("address"))
        senior = Reviewer(Balancer([address.port], timeout=60), "senior", PASSWORD)
        pages = {row["action_id"]: senior.open(f"/actions/{row['action_id']}/") for row in register}
        assert {page.status for page in pages.values()} == {200}

        form = form_with('value="approve"', pages[waiting["action_id"]].text)
        assert senior.submit(form, decision="approve").status == 302
        with httpx.Client(
            base_url=address.join("/api/v1"),
            headers={"Authorization": f"Bearer {notes['agent_key']}"},
            timeout=90,
        ) as agent:
            paid = agent.get(f"/actions/{waiting['action_id']}?wait=60").json()
            body = {name: paid[name] for name in ("tool", "arguments")}
            body["case"] = {"summary": waiting["summary"]}
            retry = agent.post("/actions", json=body, headers={"Idempotency-Key": "open"})
            by_key = agent.get("/actions?idempotency_key=open").json()["items"]

    assert paid["state"] == "succeeded"
    assert (retry.status_code, retry.json()["id"]) == (200, paid["id"])
    assert [(each["id"], each["idempotency_key"]) for each in by_key] == [(paid["id"], "open")]
    assert [(r["action_id"], r["amount"]) for r in office.refunds] == [(paid["id"], 7500)]
    secondkey("audit", "export", "--output", tmp_path / "now.zip")
    secondkey("audit", "verify", tmp_path / "now.zip", *key, "--checkpoint", stored / "bundle.zip")
    secondkey("audit", "check")
