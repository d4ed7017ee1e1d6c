import re
import socket
import subprocess
import sys
from pathlib import Path

from approvals.config.active import active
from approvals.config.loading import lint, load
from approvals.controls import configuration
from approvals.values.actors import SHELL
from console.stack import ports
from tests.factories import SECRETS
from tests.harness.commands import eventually

DOCS = Path(__file__).parents[3] / "docs"
PAGES = "".join((DOCS / name).read_text("utf-8") for name in ("connectors.md", "stripe.md"))


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGES, re.DOTALL)


def test_the_recipe_for_connecting_your_own_system_works_as_printed(world, monkeypatch):
    port = ports.reserve()
    (program,) = blocks("python")
    (config,) = (block for block in blocks("toml") if "freeze_card" in block)
    monkeypatch.setenv("CARDS_SECRET", SECRETS["OFFICE_SECRET"])
    configuration.apply(config.replace("9000", str(port)), by=SHELL)
    assert lint(active()) == []
    world.grant("freeze_card")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-c", program.replace("9000", str(port))]) as server:
        try:
            eventually(is_listening)
            action = world.stage("freeze_card", card_id="card_1")
            assert (action.state, action.facts) == ("pending", {"frozen": False})
            assert world.run(world.approve(action)).state == "succeeded"
            assert world.stage("freeze_card", card_id="card_1").facts == {"frozen": True}
        finally:
            server.terminate()


def test_the_other_examples_load():
    examples = [block for block in blocks("toml") if "freeze_card" not in block]
    loaded = [load(f"version = 1\n{example}") for example in examples]
    assert {name for config in loaded for name in config.connectors} >= {"stripe", "documents"}
