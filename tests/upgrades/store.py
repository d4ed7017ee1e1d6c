"""Store what this version writes, for later versions to open: python -m tests.upgrades.store NAME

Its people, payments and keys are all samples.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import django
from django.core.management import call_command
from django.test.utils import setup_test_environment

from console.stack.servers import Postgres, Redis
from tests.harness import isolation

# An OAuth token is bound to the address that it was issued for. Nothing listens there.
PUBLIC_URL = "http://localhost:8000"


def store(into, folder):
    # These need Django.
    from approvals.audit.keys import own_key
    from tests.upgrades import providers, sample

    def write(name, value):
        (into / name).write_text(json.dumps(value, indent=1) + "\n")

    into.mkdir()
    (into / "first-key.pub").write_text(f"{own_key().public}\n")
    with providers.running(folder) as fakes, patch.dict("os.environ", fakes.environment):
        notes = sample.fill(fakes, folder)
    write("notes.json", notes | {"public_url": PUBLIC_URL})
    write("answers.json", sample.answers(notes))
    call_command("audit", "export", "--register", "--output", str(into / "register.jsonl"))
    call_command("audit", "export", "--output", str(into / "bundle.zip"))
    call_command("backup", str(into / "backup.zip"))
    if missing := sample.left_out():
        sys.exit(f"Add these to tests/upgrades/sample.py: {', '.join(missing)}.")


def main(name):
    """`name` is a new folder beside this file, or an absolute path."""
    if (into := Path(__file__).parent / name).exists():
        sys.exit(f"{into} exists, and a stored set is never changed.")
    with (
        isolation.own_data_folder() as folder,
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),  # a configuration records its folder
        Postgres(folder).in_use(),
        Redis(folder).in_use(),
        patch("socket.gethostname", lambda: "sample-host"),
    ):
        isolation.point_at(folder, SECONDKEY_PUBLIC_URL=PUBLIC_URL)
        django.setup()
        setup_test_environment()
        from console.stack import schema

        schema.prepare(upgrade=True)
        # Elsewhere until it is whole, or the tests would take up half a set.
        store(draft := Path(scratch) / "set", Path(scratch))
        shutil.move(draft, into)
        schema.disconnect()


if __name__ == "__main__":
    main(*sys.argv[1:])
