"""The recipes of docs/resuming.md: each stages, ends its process, and resumes in another."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from approvals.lifecycle.deciding.amending import amend
from approvals.models import Action
from tests.agents_api import conformance

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = ("langgraph", "openai_agents", "pydantic_ai")
FATES = {"approved": "succeeded: 2550", "lowered": "succeeded: 900", "rejected": "rejected: 2550"}


@pytest.mark.parametrize("path", sorted((DOCS / "recipes").glob("with_*")), ids=lambda p: p.name)
def test_the_manual_prints_each_recipe_whole_in_under_50_lines(path):
    assert path.read_text() in (DOCS / "resuming.md").read_text()
    assert len(path.read_text().splitlines()) < 50


class Applications:
    """Nothing of the environment is passed on, so no framework finds a key or a tracing service."""

    def __init__(self, web, key, folder):
        self.folder, self.node = folder, conformance.installed()
        self.env = {"SECONDKEY_URL": web.url, "SECONDKEY_KEY": key, "PATH": os.defpath}
        self.env |= {"PYTHONPATH": str(DOCS / "recipes"), "LANGSMITH_TRACING": "false"}
        shutil.copy(DOCS / "recipes" / "with_typescript.mts", folder)
        suite = self.node / "lib" / "node_modules" / "@modelcontextprotocol" / "conformance"
        (folder / "node_modules").symlink_to(suite / "node_modules")

    def python(self, turns):
        script = Path(__file__).with_name("scripted_agents.py")
        # -P, or the folder's own modules would hide the libraries of the same name.
        return json.loads(self._run(sys.executable, "-P", script, json.dumps(turns)))

    def typescript(self, *arguments):
        return self._run(self.node / "bin" / "node", "with_typescript.mts", *arguments)

    def _run(self, *command):
        return subprocess.check_output(command, env=self.env, cwd=self.folder, text=True)


def test_every_recipe_resumes_after_a_decision_and_a_restart_of_both_sides(web, world, tmp_path):
    applications = Applications(web, world.key, tmp_path)
    jobs = [(recipe, f"{recipe}/{fate}") for recipe in RECIPES for fate in FATES]
    starts = [(*job, world.payment()) for job in jobs]
    resumes = [(*job, None) for job in jobs]
    refused = [(recipe, f"{recipe}/refused", "txn_missing") for recipe in RECIPES]
    payment = world.payment()

    # A run that is started again or resumed too early runs its tool a second time.
    replies = applications.python([*refused, *starts, *resumes, *starts])
    assert replies == ["unknown_payment"] * 3 + [None] * 27
    assert applications.typescript("ticket 881", payment).startswith("pending: ")
    assert Action.objects.count() == 10

    web.stop()
    for action in list(Action.objects.all()):
        if action.thread.endswith("lowered"):
            action = amend(action.id, by=world.analyst, digest=action.digest, amount=900)
        decide = world.reject if action.thread.endswith("rejected") else world.approve
        world.run(decide(action))
    web.start()

    assert applications.python(resumes * 2) == [*FATES.values()] * 6
    assert applications.typescript("ticket 881", payment).startswith("succeeded: ")
    assert Action.objects.get(target=payment).thread == "ticket 881"
    assert Action.objects.count() == 13
    assert Action.objects.filter(attempt_count=1).count() == 7
