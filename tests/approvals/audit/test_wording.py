import re
from pathlib import Path

import pytest

from approvals.audit.record import record
from approvals.audit.wording import SENTENCES, describe
from approvals.values.actors import SHELL, WORKER

SOURCES = [Path(__file__).parents[3] / name for name in ("approvals", "agents_api", "console")]


def test_a_paid_refund_reads_as_a_story(world):
    action = world.paid_refund()
    assert [describe(event) for event in world.events(action)] == [
        f"support-bot staged “{action.title}”, which needs one approval.",
        "analyst approved it.",
        "It has the approvals it needs, from analyst.",
        "A worker began attempt 1.",
        "Attempt 1 was sent to office.",
        f"The provider completed it (reference {action.reference}).",
    ]


@pytest.mark.django_db
def test_an_unknown_type_or_a_missing_detail_still_gives_a_sentence():
    assert describe(record("card.was_frozen", actor=WORKER)) == "A worker: card was frozen."
    assert all(describe(record(type, actor=SHELL)).endswith(".") for type in SENTENCES)


@pytest.mark.django_db
def test_braces_in_a_value_stay_text():
    detail = {"title": "{who} {0.__class__}", "approvals_needed": 2}
    assert "“{who} {0.__class__}”" in describe(record("action.staged", actor=SHELL, detail=detail))


def test_every_type_that_the_code_records_has_a_sentence():
    code = "".join(file.read_text() for folder in SOURCES for file in folder.rglob("*.py"))
    types = set(re.findall(r'(?:record\(|record_about\(\s*\w+,|State\.\w+,)\s*"(\w+\.\w+)"', code))
    assert len(types) > 40
    assert types - SENTENCES.keys() == set()
