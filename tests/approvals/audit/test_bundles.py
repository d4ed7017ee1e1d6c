import json
import re
import subprocess
import sys
from io import BytesIO
from zipfile import ZipFile

import pytest
from cryptography.exceptions import InvalidSignature

from approvals.audit.keys import own_key
from approvals.audit.merkle import leaf_hash
from approvals.audit.notes import SigningKey, encode, handover
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid
from tests.approvals.audit import stranger
from tests.approvals.audit.logs import exported, new_seed, verdict_on, write_events

pytestmark = pytest.mark.django_db


class Opened:
    """A bundle as somebody who wants to alter it sees it."""

    def __init__(self, bundle):
        with ZipFile(bundle) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.events, self.proofs = (
            [json.loads(line) for line in self.files[name].splitlines()]
            for name in ("events.jsonl", "proofs.jsonl")
        )
        self.manifest = json.loads(self.files["manifest.json"])

    def closed(self):
        untouched = Opened(_zipped(self.files))
        for name, attribute in (("events.jsonl", "events"), ("proofs.jsonl", "proofs")):
            if (lines := getattr(self, attribute)) != getattr(untouched, attribute):
                self.files[name] = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        if self.manifest != untouched.manifest:
            self.files["manifest.json"] = json.dumps(self.manifest).encode()
        return _zipped(self.files)


def _zipped(files):
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file


@pytest.fixture
def bundle():
    write_events(10)
    return Opened(exported("bundle"))


def forged(line):
    return {**line, "event": line["event"].replace("sample", "forger")}


def change(bundle):
    bundle.events[4] = forged(bundle.events[4])


def change_with_its_leaf(bundle):
    change(bundle)
    bundle.proofs[4]["leaf"] = encode(leaf_hash(bundle.events[4]["event"].encode()))


def in_both(edit):
    return lambda bundle: (edit(bundle.events), edit(bundle.proofs))


def swap(lines):
    lines[4], lines[7] = lines[7], lines[4]


def swap_and_renumber(lines):
    swap(lines)
    lines[4]["index"], lines[7]["index"] = 4, 7


def hide_behind_a_filter(bundle):
    del bundle.events[4], bundle.proofs[4]
    bundle.manifest |= {"filters": {"agent": "any"}, "events": len(bundle.events)}


TAMPERING = {
    "a changed event": (change, r"Event 4 \(test.happened at .*\) was changed\."),
    "a changed event and leaf": (change_with_its_leaf, r"Event 4 .* was changed or added"),
    "a line that is not JSON": (lambda b: b.events.__setitem__(4, "?"), r"Event 4 .* was changed"),
    "another number": (lambda b: b.events[4].update(index=40), "Event 4 was changed"),
    "a changed personal part": (
        lambda b: b.events[4].update(personal='{"note":"Other"}'),
        r"Event 4 .* was changed in its personal part",
    ),
    "a removed personal part": (
        lambda b: b.events[4].update(personal=None, salt=None),
        r"Event 4 .* is missing its personal part, and no sealed erasure",
    ),
    "a personal part that never was": (
        lambda b: b.events[10].update(personal="{}", salt=""),
        r"Event 10 .* was changed in its personal part",
    ),
    "a removed event": (lambda b: b.events.pop(4), "Event 4 is missing"),
    "a removed event and proof": (in_both(lambda lines: lines.pop(4)), "Event 4 is missing"),
    "the first removed": (in_both(lambda lines: lines.pop(0)), "Event 0 is missing"),
    "the last removed": (lambda b: b.events.pop(), "Event 10 is missing"),
    "the last removed with its proof": (in_both(list.pop), "Event 10 is missing"),
    "all removed": (in_both(list.clear), "Event 0 is missing"),
    "an added event": (lambda b: b.events.insert(4, forged(b.events[4])), "added before event 4"),
    "an event added last": (lambda b: b.events.append(forged(b.events[4])), "added at the end"),
    "a repeated event": (lambda b: b.events.insert(4, b.events[3]), "added before event 4"),
    "a repeated event and proof": (
        in_both(lambda lines: lines.insert(4, lines[3])),
        "Event 3 was added",
    ),
    "an event past the checkpoint": (
        in_both(lambda lines: lines.append({**lines[-1], "index": 11})),
        "Event 11 was added",
    ),
    "swapped events": (lambda b: swap(b.events), "Event 4 is out of order"),
    "swapped events and proofs": (in_both(swap), "Event 4 is out of order"),
    "swapped and renumbered": (lambda b: swap_and_renumber(b.events), "Event 4 is out of order"),
    "swapped and renumbered in both": (in_both(swap_and_renumber), r"Event 4 .* was changed"),
    "a false filter": (hide_behind_a_filter, "manifest was changed"),
    "an extra field": (lambda b: b.events[4].update(amount=1), "events.jsonl was changed"),
    "a changed checkpoint": (
        lambda b: b.files.update(checkpoint=b.files["checkpoint"].replace(b"\n11\n", b"\n10\n")),
        "checkpoint was changed",
    ),
    "an added file": (lambda b: b.files.update({"key.txt": b""}), "A file was added"),
    "a removed file": (lambda b: b.files.pop("manifest.sig"), "has no manifest.sig"),
}


@pytest.mark.parametrize("tampering", TAMPERING)
def test_tampering_with_a_bundle_is_caught_and_named(bundle, tampering):
    edit, finding = TAMPERING[tampering]
    edit(bundle)
    altered = bundle.closed()
    assert re.search(finding, verdict_on(altered).problem)
    with pytest.raises((AssertionError, InvalidSignature)):
        stranger.verify(altered, str(own_key().public))


def test_an_untouched_bundle_passes_here_and_with_a_verifier_written_from_the_docs(bundle):
    verdict = verdict_on(bundle.closed())
    assert (verdict.problem, verdict.events) == ("", 11)
    assert "complete" in verdict.notes[-1]
    events = stranger.verify(bundle.closed(), str(own_key().public))
    assert [event["type"] for event in events] == ["test.happened"] * 10 + ["audit.exported"]


def test_awkward_numbers_and_text_survive_the_round_trip():
    awkward = {"n": [1e16, 0.1, 2**60, 1e-7], "t": 'é😀\u2028\x85"\\\x00\ud800\r\n'}
    record("test.awkward", actor=SHELL, detail=awkward, personal=awkward)
    bundle = exported("bundle")
    assert verdict_on(bundle).intact
    assert len(stranger.verify(bundle, str(own_key().public))) == 2


def test_the_key_comes_from_the_auditor_and_never_from_the_bundle(bundle):
    auditors = SigningKey(new_seed())
    assert "not signed by your key" in verdict_on(bundle.closed(), auditors.public).problem
    # A handover from the auditor's key, which only the forger has signed.
    text = handover(auditors, own_key()).splitlines(keepends=True)
    bundle.manifest["handovers"] = ["".join(text[:4] + text[5:])]
    assert "not signed by your key" in verdict_on(bundle.closed(), auditors.public).problem


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short"])
def test_a_file_that_is_no_bundle_fails_plainly(content):
    assert "not a zip file" in verdict_on(BytesIO(content)).problem


def test_a_filtered_bundle_passes_and_says_what_it_cannot_prove():
    for customer in ("cus_1", "cus_2", "cus_1"):
        write_events(3, customer=customer)
    bundle = exported("bundle", customer="cus_1")
    verdict = verdict_on(bundle)
    assert (verdict.problem, verdict.events) == ("", 6)
    assert "cannot prove that no other event matches" in verdict.notes[-1]
    assert {e["customer"] for e in stranger.verify(bundle, str(own_key().public))} == {"cus_1"}

    opened = Opened(bundle)
    del opened.events[2]
    assert verdict_on(opened.closed()).problem == "Event 2 is missing."
    del opened.proofs[2]
    assert "manifest counts 6 and the bundle holds 5" in verdict_on(opened.closed()).problem


def test_each_earlier_checkpoint_is_proved_to_be_the_beginning_of_the_log():
    kept = []
    for _ in range(9):
        write_events(1)
        seal()
        kept.append(latest_checkpoint().note)
    bundle = exported("bundle")
    for checkpoint in kept:
        assert "only appended to" in " ".join(verdict_on(bundle, since=checkpoint).notes)
        stranger.verify(bundle, str(own_key().public), checkpoint)
    assert "Not proved" in " ".join(verdict_on(bundle).notes)


def test_a_filtered_bundle_needs_an_anchor_to_reach_an_earlier_checkpoint():
    write_events(5)
    seal()
    kept = latest_checkpoint().note
    write_events(3, customer="cus_1")
    assert (
        "no proof that links"
        in verdict_on(exported("bundle", customer="cus_1"), since=kept).problem
    )
    linked = exported("bundle", customer="cus_1", earlier=kept)
    assert verdict_on(linked, since=kept).intact
    stranger.verify(linked, str(own_key().public), kept)
    with pytest.raises(Invalid, match="not part of this log"):
        exported("bundle", earlier=kept.replace("\n5\n", "\n500\n"))


def test_verifying_loads_neither_django_nor_a_database_driver():
    code = "import sys, approvals.audit.verify; print({'django', 'psycopg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
