"""Tampering in the database, with every trigger off and without the signing key."""

import re

import pytest

from approvals.audit import copies
from approvals.audit.live import check_log, verify_log
from approvals.audit.merkle import Tree, leaf_hash
from approvals.audit.notes import SigningKey, TreeHead
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.models.audit import LogCheck
from approvals.models.events import Event, Leaf, Unsealed
from approvals.values.actors import SHELL
from tests.approvals.audit.logs import as_superuser, exported, new_seed, verdict_on, write_events

pytestmark = pytest.mark.django_db(transaction=True)

AT = "(SELECT event_id FROM approvals_leaf WHERE index = {})".format
CHANGE = (
    f"UPDATE approvals_event SET canonical = replace(canonical, ':4}}', ':9}}') WHERE id = {AT(4)}"
)
COLUMNS = "at, type, actor_kind, actor, agent, tool, action_id, target, customer"
ADD = (
    f"INSERT INTO approvals_event (id, canonical, {COLUMNS})"
    f" SELECT -1, replace(canonical, 'sample', 'forger'), {COLUMNS}"
    f" FROM approvals_event WHERE id = {AT(4)}"
)
REMOVE = f"DELETE FROM approvals_event WHERE id = {AT(4)}"

TAMPERING = {
    "changed": (CHANGE, r"Event 4 \(test.happened at .*\) was changed\."),
    "personal part changed": (
        f"UPDATE approvals_eventpersonal SET canonical = '{{}}' WHERE event_id = {AT(4)}",
        r"Event 4 .* changed in its personal part",
    ),
    "personal part moved into its salt": (
        "UPDATE approvals_eventpersonal SET salt = salt || canonical, canonical = ''"
        f" WHERE event_id = {AT(4)}",
        r"Event 4 .* changed in its personal part",
    ),
    "personal part removed": (
        f"DELETE FROM approvals_eventpersonal WHERE event_id = {AT(4)}",
        r"Event 4 .* missing its personal part",
    ),
    "missing": (REMOVE, "Event 4 is missing"),
    "missing with its leaf": (
        f"{REMOVE}; DELETE FROM approvals_leaf WHERE index = 4",
        "Event 4 is missing",
    ),
    "missing with the leaf that holds a subtree": (
        f"DELETE FROM approvals_event WHERE id = {AT(7)};"
        " DELETE FROM approvals_leaf WHERE index = 7",
        "Event 7 is missing",
    ),
    "added": (ADD, r"An event \(test.happened.* was added"),
    "added to the sealer's queue": (
        f"{ADD}; INSERT INTO approvals_unsealed VALUES (-1, sha256('guess'))",
        r"An event \(test.happened.* was added",
    ),
    "added with a leaf": (
        f"{ADD}; INSERT INTO approvals_leaf"
        " SELECT -1, 1, 99, sha256('\\x00' || convert_to(canonical, 'utf8'))"
        " FROM approvals_event WHERE id = -1",
        "Event 99 .*was added",
    ),
    "out of order": (
        "UPDATE approvals_event one SET canonical = other.canonical FROM approvals_event other"
        f" WHERE (one.id, other.id) IN (({AT(4)}, {AT(6)}), ({AT(6)}, {AT(4)}))",
        "Event 4 is out of order",
    ),
}


@pytest.fixture(autouse=True)
def _twelve_events_in_three_seals():
    for number in range(12):
        record(
            "test.happened",
            actor=SHELL._replace(name="sample"),
            detail={"n": number},
            personal={"n": 1},
        )
        if number % 4 == 3:
            seal()


def recompute_leaves():
    tree = Tree()
    for leaf in Leaf.objects.select_related("event").order_by("index"):
        hashes = b"".join(tree.append(leaf_hash(leaf.event.canonical.encode())))
        as_superuser("UPDATE approvals_leaf SET hashes = %s WHERE index = %s", hashes, leaf.index)
    return tree


def cut_back_to(size):
    as_superuser(
        "DELETE FROM approvals_event WHERE id IN (SELECT event_id FROM approvals_leaf"
        f" WHERE index >= {size}); DELETE FROM approvals_leaf WHERE index >= {size};"
        f" DELETE FROM approvals_checkpoint WHERE size > {size}"
    )


def test_an_untouched_log_passes_with_events_still_waiting():
    write_events(2)
    verdict = verify_log()
    assert (verdict.problem, verdict.events) == ("", 12)


@pytest.mark.parametrize("tampering", TAMPERING)
def test_the_live_check_and_a_bundle_both_name_it(tampering):
    sql, finding = TAMPERING[tampering]
    as_superuser(sql)
    seal()
    assert re.search(finding, verify_log().problem)
    assert re.search(finding, verdict_on(exported("bundle")).problem)


@pytest.mark.parametrize("change", ["customer = 'x'", "type = 'x'", "at = at - interval '1 year'"])
def test_hiding_an_event_from_searches_is_caught(change):
    as_superuser(f"UPDATE approvals_event SET {change} WHERE id = {AT(4)}")
    assert re.search("Event 4 .* in the columns that searches use", verify_log().problem)


def test_leaves_that_change_places_are_caught():
    as_superuser(
        "UPDATE approvals_leaf SET index = -index WHERE index IN (4, 6);"
        "UPDATE approvals_leaf SET index = 10 + index WHERE index < 0"
    )
    assert verify_log().problem.startswith("One of events 4 to 5 was changed or moved")
    assert verdict_on(exported("bundle")).problem.startswith("Event 4 ")


def test_recomputing_every_hash_is_narrowed_down_to_its_checkpoint():
    as_superuser(CHANGE)
    recompute_leaves()
    assert verify_log().problem.startswith("One of events 4 to 7 was changed")
    assert not verdict_on(exported("bundle")).intact


def test_a_history_signed_with_the_forgers_own_key_is_caught():
    as_superuser(CHANGE)
    tree, forger = recompute_leaves(), SigningKey(new_seed())
    origin = TreeHead.parse(latest_checkpoint().note).origin
    as_superuser(
        "DELETE FROM approvals_checkpoint WHERE size < 12;"
        "UPDATE approvals_checkpoint SET note = %s, peaks = %s, signers = signers || %s::text",
        *(TreeHead(origin, 12, tree.root).signed_by(forger), b"".join(tree.peaks)),
        str(forger.public),
    )
    assert "not signed by this log's key" in verify_log().problem
    assert "not signed by your key" in verdict_on(exported("bundle")).problem


@pytest.mark.parametrize(("regrown", "finding"), [(0, "is missing"), (9, "History was rewritten")])
def test_cutting_off_the_end_takes_an_outside_checkpoint_to_catch(
    regrown, finding, tmp_path, monkeypatch
):
    monkeypatch.setenv(copies.VARIABLE, str(tmp_path))
    copies.copy_checkpoint()
    kept = copies.newest_copy_note()
    cut_back_to(8)
    write_events(regrown)
    bundle = exported("bundle")
    assert verdict_on(bundle).intact
    assert finding in verdict_on(bundle, since=kept).problem
    assert finding in verify_log().problem
    assert finding in copies.copy_checkpoint().message
    assert copies.newest_copy_note() == kept


def test_replacing_the_whole_log_takes_an_outside_checkpoint_to_catch(tmp_path, monkeypatch):
    monkeypatch.setenv(copies.VARIABLE, str(tmp_path))
    copies.copy_checkpoint()
    cut_back_to(0)
    assert "whole history was replaced" in verify_log().problem
    problem = verdict_on(exported("bundle"), since=copies.newest_copy_note()).problem
    assert "whole history was replaced" in problem


def test_the_check_keeps_its_result_and_records_it():
    assert check_log().message == "12 events verified."
    as_superuser(REMOVE)
    check_log()
    result = LogCheck.objects.get()
    assert (result.passed, result.message) == (False, "Event 4 is missing.")
    checks = Event.objects.filter(type__startswith="audit.").order_by("id")
    assert [event.type for event in checks] == ["audit.verified", "audit.verification_failed"]


def test_renumbering_a_row_to_change_what_reports_replay_is_caught():
    as_superuser(
        f"UPDATE approvals_event SET id = -5 WHERE id = {AT(4)};"
        f" UPDATE approvals_eventpersonal SET event_id = -5 WHERE event_id = {AT(4)};"
        " UPDATE approvals_leaf SET event_id = -5 WHERE index = 4"
    )

    assert re.match(r"Event 4 .* was changed in the columns", verify_log().problem)


def test_a_stamp_cannot_be_used_again_on_a_copy_of_its_event():
    event = record("test.happened", actor=SHELL)
    stamp = bytes(Unsealed.objects.get().stamp)
    seal()
    as_superuser(
        f"INSERT INTO approvals_event (id, canonical, {COLUMNS})"
        f" SELECT -1, canonical, {COLUMNS} FROM approvals_event WHERE id = {event.id}"
    )
    as_superuser("INSERT INTO approvals_unsealed (event_id, stamp) VALUES (-1, %s)", stamp)

    assert seal() == 0
    assert "was added" in verify_log().problem
    assert "was added" in verdict_on(exported("bundle")).problem
