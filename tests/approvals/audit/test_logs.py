"""Key rotation, new logs, and copies of the checkpoint."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db import transaction
from django.test import override_settings

from approvals.audit import copies
from approvals.audit.keys import CannotSeal, own_key
from approvals.audit.live import verify_log
from approvals.audit.logs import add_key, begin_new_log, retire_keys
from approvals.audit.notes import SigningKey, read_checkpoint
from approvals.audit.sealing import check_key, latest_checkpoint, seal
from approvals.models import Event
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict
from tests.approvals.audit import stranger
from tests.approvals.audit.logs import as_superuser, exported, new_seed, verdict_on, write_events

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _a_short_log(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    write_events(5)
    seal()


def test_machines_with_either_key_seal_until_the_old_one_is_retired(settings):
    old, new = settings.SIGNING_KEY, new_seed()
    add_key(SigningKey(new), by=SHELL)
    for writer, sealer in ((old, new), (new, old), (old, old)):
        settings.SIGNING_KEY = writer
        write_events(1)
        settings.SIGNING_KEY = sealer
        assert seal() == 1
        assert verify_log().intact
    with pytest.raises(Conflict, match="still has the key"):
        retire_keys(by=SHELL)

    settings.SIGNING_KEY = new
    assert retire_keys(by=SHELL) == [SigningKey(old).public]
    with pytest.raises(Conflict, match="Only one key"):
        retire_keys(by=SHELL)
    settings.SIGNING_KEY = old
    write_events(1)
    with pytest.raises(CannotSeal, match="retired"):
        seal()
    settings.SIGNING_KEY = new
    assert seal() == 1


def test_an_auditor_can_hold_any_of_the_keys_the_log_has_had(settings):
    kept, held = latest_checkpoint().note, [own_key().public]
    for seed in (new_seed(), new_seed()):
        add_key(SigningKey(seed), by=SHELL)
        settings.SIGNING_KEY = seed
        retire_keys(by=SHELL)
        held.append(own_key().public)
    bundle = exported("bundle")
    for key in held:
        assert verdict_on(bundle, key, since=kept).intact
        stranger.verify(bundle, str(key), kept)
    assert f"handed over to {held[2]}" in " ".join(verdict_on(bundle, held[0]).notes)


def test_an_auditor_with_the_new_key_accepts_nothing_that_the_old_one_signs():
    new = SigningKey(new_seed())
    add_key(new, by=SHELL)
    assert "not signed by your key" in verdict_on(exported("bundle"), new.public).problem


def test_a_key_that_was_swapped_without_a_handover_seals_nothing(settings):
    settings.SIGNING_KEY = new_seed()
    write_events(1)
    with pytest.raises(CannotSeal, match="new-log"):
        seal()
    assert not verify_log().intact


def test_a_new_log_cites_the_old_one_and_both_stay_verifiable():
    write_events(2)
    event = begin_new_log(by=SHELL, reason="Restored")
    assert "\n7\n" in event.detail["previous"]
    write_events(3, customer="cus_1")
    for bundle, count in ((exported("bundle"), 12), (exported("bundle", customer="cus_1"), 4)):
        assert verdict_on(bundle).events == count
        assert len(stranger.verify(bundle, str(own_key().public))) == count
    assert verdict_on(exported("bundle"), since=event.detail["previous"]).intact
    assert verify_log().events == 14


def test_cutting_a_closed_log_back_is_caught():
    write_events(2)
    begin_new_log(by=SHELL, reason="Restored")
    as_superuser(
        "DELETE FROM approvals_checkpoint WHERE log = 1 AND size = 7;"
        "WITH cut AS (DELETE FROM approvals_leaf WHERE log = 1 AND index >= 5 RETURNING event_id),"
        " parts AS (DELETE FROM approvals_eventpersonal WHERE event_id IN (TABLE cut))"
        " DELETE FROM approvals_event WHERE id IN (TABLE cut)"
    )
    assert "Log 1 was changed" in verify_log().problem
    assert "Log 1 was changed" in verdict_on(exported("bundle")).problem


def test_a_restore_says_how_many_events_it_lost(tmp_path, monkeypatch):
    monkeypatch.setenv(copies.VARIABLE, str(tmp_path))
    with transaction.atomic():
        write_events(4)
        seal()
        copies.copy_checkpoint()
        transaction.set_rollback(True)
    outside = copies.newest_copy_note()
    event = begin_new_log(by=SHELL, reason="Restored", outside_checkpoint=outside)
    assert event.detail["events_lost"] == 4
    assert verify_log().intact
    assert copies.copy_checkpoint().passed
    problem = verdict_on(exported("bundle"), since=outside).problem
    assert problem.startswith("Event 5 is missing")
    assert "older backup is restored" in problem


def test_after_both_secrets_are_lost_a_new_log_keeps_every_event(settings):
    write_events(2)
    settings.SIGNING_KEY, settings.SECRET_KEY = new_seed(), new_seed()
    begin_new_log(by=SHELL, reason="The key was lost")
    assert verify_log().events == Event.objects.count() == 8
    assert verdict_on(exported("bundle")).intact


def test_a_machine_with_other_secrets_cannot_spoil_the_queue():
    write_events(2)
    with override_settings(SIGNING_KEY=new_seed(), SECRET_KEY=new_seed()):
        for refused in (check_key, seal):
            with pytest.raises(CannotSeal):
                refused()
    assert seal() == 2


def test_events_written_under_other_secrets_are_sealed_only_by_adopting_them():
    with override_settings(SIGNING_KEY=new_seed(), SECRET_KEY=new_seed()):
        write_events(2)
    begin_new_log(by=SHELL, reason="Restored")
    assert "was added" in verify_log().problem
    event = begin_new_log(by=SHELL, reason="A machine had other secrets", adopt=True)
    assert event.detail["events_adopted"] == 2
    assert verify_log().events == 9


def test_each_new_checkpoint_is_copied_to_a_folder_once(tmp_path, monkeypatch):
    assert copies.copy_checkpoint() is None
    monkeypatch.setenv(copies.VARIABLE, str(tmp_path / "copies"))
    for count in (0, 0, 2):
        write_events(count)
        seal()
        assert copies.copy_checkpoint().passed
    assert len(list((tmp_path / "copies").iterdir())) == 2
    assert copies.newest_copy_note() == latest_checkpoint().note
    assert "agree with the last checkpoint copied" in verify_log().notes[0]


def test_a_copy_to_the_home_of_nobody_fails_with_a_message(monkeypatch):
    monkeypatch.setenv(copies.VARIABLE, "~no-such-user/copies")
    result = copies.copy_checkpoint()
    assert (result.passed, "home directory" in result.message) == (False, True)


def test_a_checkpoint_is_posted_to_an_address_and_only_changes_are_recorded(monkeypatch):
    received, statuses = [], [500, 500, 204]

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(statuses.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(copies.VARIABLE, f"http://127.0.0.1:{server.server_port}/?token=hush")
        results = [copies.copy_checkpoint() for _ in range(3)]
        server.shutdown()
    assert [result.passed for result in results] == [False, False, True]
    assert "It answered 500" in results[0].message
    assert "hush" not in results[0].message
    assert received == [latest_checkpoint().note] * 3
    recorded = Event.objects.filter(type__startswith="audit.").order_by("id")
    assert [event.type for event in recorded] == ["audit.copy_failed", "audit.copy_resumed"]


def test_a_checkpoint_reads_the_same_however_it_was_saved():
    note = latest_checkpoint().note
    for saved in (note.strip(), "\ufeff" + note.replace("\n", " \r\n"), note.replace("\n", "\n\n")):
        assert read_checkpoint(saved) == note
