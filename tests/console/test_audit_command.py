import io
import json
import os
import struct
import subprocess
import sys
import zipfile

import pytest
from django.core.management import CommandError, call_command

from approvals.audit.keys import own_key
from approvals.audit.live import verify_log
from approvals.audit.notes import SigningKey
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.values.errors import Invalid
from tests.approvals.audit.logs import as_superuser, exported, verdict_on, write_events
from tests.harness.isolation import without_secondkey


@pytest.fixture
def audit(capfd, tmp_path, monkeypatch, db):
    """Run it in this process, in an empty folder. Gives the exit status and standard output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            call_command("audit", *map(str, arguments))
        except SystemExit as exit:
            return exit.code, capfd.readouterr().out
        return 0, capfd.readouterr().out

    return run


def test_an_auditor_verifies_a_bundle_with_no_install_at_all(secondkey, world, tmp_path):
    world.paid_refund()
    bundle, key = tmp_path / "bundle.zip", tmp_path / "key.txt"
    assert secondkey("audit", "export", "--format", "bundle", "--output", bundle).returncode == 0
    key.write_text(secondkey("audit", "key").stdout)
    program = "from console.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, "audit", "verify", bundle, "--key", key],
        env={**without_secondkey(os.environ), "SECONDKEY_DATA_DIR": str(tmp_path / "none")},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout[:7]) == (0, "Intact.")
    assert not (tmp_path / "none").exists()


def test_verify_takes_files_as_people_save_them_and_exits_1_on_a_fault(audit, tmp_path):
    write_events(3)
    (tmp_path / "key").write_text(f"\ufeff# From the bank\r\n {audit('key')[1].strip()} \r\n\r\n")
    (tmp_path / "kept").write_text(audit("checkpoint")[1].replace("\n", "\r\n"))
    audit("export", "--output", "first.zip")
    audit("export", "--output", "second.zip")
    for earlier in ("kept", "first.zip"):
        status, said = audit("verify", "second.zip", "--key", "key", "--checkpoint", earlier)
        assert (status, "only appended to" in said) == (0, True)
    as_superuser("DELETE FROM approvals_leaf WHERE index = 1")
    audit("export", "--output", "third.zip")
    failed = (1, "NOT INTACT. Event 1 is missing.\n")
    assert audit("verify", "third.zip", "--key", "key") == audit("check") == failed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export --output out.pdf", "Give --format"),
        ("export --output no/folder.csv", "Cannot write .*No such file"),
        ("export --output ~no-such-user/out.csv", "Cannot write .*home directory"),
        ("export --output . --format csv", "Is a directory"),
        ("export --output out.csv --since 03/04/2026", "could be 3 April"),
        ("export --output out.csv --since today --until yesterday", "runs backwards"),
        ("export --output out.csv --time-zone Mars", "not a time zone"),
        ("export --output out.csv --actor \udcff", "not valid UTF-8"),
        ("export --output out.zip --checkpoint key", "a checkpoint has an origin"),
        ("verify none.zip --key key", "Cannot read the bundle"),
        ("verify none.zip --key none", "Cannot read the key"),
        ("verify none.zip --key miscopied", "miscopied"),
        ("verify none.zip --key wide", "save it as UTF-8"),
        ("erase cus_1", "Add --yes"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(audit, tmp_path, arguments, message):
    key = str(own_key().public)
    (tmp_path / "key").write_text(key)
    (tmp_path / "wide").write_text(key, "utf-16")
    (tmp_path / "miscopied").write_text(key[:-8] + "A" * 8)
    with pytest.raises(CommandError, match=message):
        audit(*arguments.split())
    assert len(list(tmp_path.iterdir())) == 3


def test_an_export_can_be_filtered_and_piped(audit):
    write_events(2, customer="cus_1")
    write_events(1)
    options = ["--customer", "cus_1", "--since", "today", "--time-zone", "asia/tokyo"]
    _, lines = audit("export", "--format", "JSONL", "--output", "-", *options)
    assert [json.loads(line)["time"][-6:] for line in lines.splitlines()] == ["+09:00"] * 2


def test_reports_and_erasure(world, audit):
    action = world.paid_refund()
    status, report = audit("controls")
    assert (status, "Paid: $25.50" in report) == (0, True)
    assert "analyst (analyst): one action: no limit" in audit("access")[1]
    assert "are erased" in audit("erase", action.customer_id, "--yes")[1]
    waiting = world.refund()
    assert waiting.id in audit("erase", waiting.customer_id, "--yes")[1]
    as_superuser("DELETE FROM approvals_event WHERE type = 'action.approval_given'")
    status, report = audit("controls")
    assert (status, action.id in report) == (1, True)


def test_rotating_a_key_in_the_data_folder_needs_no_restart(audit, settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path
    monkeypatch.setenv("SECONDKEY_DATA_DIR", str(tmp_path))
    _, printed = audit("rotate-key")
    new = SigningKey((tmp_path / "signing-key").read_text().strip()).public
    assert printed == f"{new}\n"
    write_events(1)
    assert seal() == 1
    assert latest_checkpoint().signers == [str(new)] != [str(own_key().public)]
    assert verify_log().intact
    for key in (own_key().public, new):
        assert verdict_on(exported("bundle"), key).intact


def test_rotating_a_key_in_the_environment_takes_two_steps(audit, settings, monkeypatch):
    old = own_key().public
    monkeypatch.setenv("SECONDKEY_SIGNING_KEY", settings.SIGNING_KEY)
    settings.SIGNING_KEY = audit("rotate-key")[1].strip()
    assert latest_checkpoint().signers == [str(old), str(own_key().public)]
    assert audit("retire-key") == (0, f"Retired {old}\n")
    assert verdict_on(exported("bundle"), old).intact


def test_the_controls_report_takes_an_end_alone(audit):
    status, report = audit("controls", "--until", "2026-03-31")

    assert status == 0
    assert "2026-03-02" in report


def test_the_controls_report_never_passes_a_period_that_is_still_to_come(world, audit):
    world.paid_refund()
    with pytest.raises(Invalid, match="in the past"):
        audit("controls", "--since", "2999-01-01")
    assert "Paid: $25.50" in audit("controls", "--until", "2999-01-01")[1]


@pytest.mark.parametrize("reason", ["", " ", "\udcff"])
def test_a_new_log_needs_a_reason(audit, reason):
    with pytest.raises(Invalid, match="Say why"):
        audit("new-log", "--reason", reason)


def test_a_damaged_bundle_as_the_earlier_checkpoint_is_named(audit, tmp_path):
    write_events(2)
    whole = bytearray(exported("bundle").read())
    entry = zipfile.ZipFile(io.BytesIO(whole)).getinfo("checkpoint").header_offset
    whole[entry + 30 + sum(struct.unpack_from("<HH", whole, entry + 26))] |= 6  # no such block type
    (tmp_path / "earlier.zip").write_bytes(whole)

    with pytest.raises(CommandError, match=r"Cannot read a checkpoint from earlier\.zip"):
        audit("export", "--output", "later.zip", "--checkpoint", "earlier.zip")
