"""The README's first example, with the real server."""

import os
import re
import subprocess
from pathlib import Path

from agents_api import operations
from approvals.config.discovery import as_toml
from approvals.controls import configuration, upstreams
from approvals.values.actors import SHELL
from console.stack.locks import locked
from tests.agents_api import conformance

README = Path(__file__).parents[4] / "README.md"
PACKAGE, VERSION = "@modelcontextprotocol/server-filesystem", "2026.8.31"


def install_in(folder, monkeypatch):
    """Where `npx` finds it without asking a registry. Node is the conformance suite's."""
    node = conformance.installed()
    monkeypatch.setenv("PATH", f"{node / 'bin'}{os.pathsep}{os.environ['PATH']}")
    kept = node.with_name(f"mcp-filesystem-{VERSION}")
    with locked(node.with_name("mcp-filesystem.lock")):
        if not (kept / "package-lock.json").exists():
            wanted = f"{PACKAGE}@{VERSION}"
            subprocess.run(["npm", "i", "--ignore-scripts", "--prefix", kept, wanted], check=True)
    (folder / "node_modules").symlink_to(kept / "node_modules")


def test_the_filesystem_server_is_gated_straight_from_discover(world, tmp_path, monkeypatch):
    install_in(tmp_path, monkeypatch)
    (tmp_path / "notes").mkdir()
    plan, file_name = tmp_path / "notes/plan.txt", str(tmp_path / "secondkey.toml")
    plan.write_text("Ship on Monday.")
    text = re.search(r"<<'END'\n(.*?)END\n", README.read_text(), re.DOTALL)[1]
    text += as_toml(upstreams.discover(text, file_name, "files"))
    configuration.apply(text, by=SHELL, file_name=file_name)
    _, _, helper = world.add_agent("helper", grants=["read_text_file", "write_file"])

    read = operations.read(helper, "read_text_file", {"path": "plan.txt"})
    assert read == {"content": "Ship on Monday."}

    action = world.stage("write_file", caller=helper, path="plan.txt", content="Ship on Friday.")
    assert (action.state, plan.read_text()) == ("pending", "Ship on Monday.")
    world.approve(action)
    assert (world.run(action).state, plan.read_text()) == ("succeeded", "Ship on Friday.")
