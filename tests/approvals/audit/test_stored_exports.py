import json
from datetime import timedelta

import pytest
from django.db.models import F

from approvals.audit.exports import stored, writing
from approvals.audit.exports.writing import ExportRequest
from approvals.compliance.erasure import request_erasure
from approvals.models import Event
from approvals.models.audit import Export, ExportChunk
from approvals.values.errors import Conflict
from tests.harness.commands import eventually

REQUEST = ExportRequest(format="jsonl")


@pytest.fixture
def export(world):
    return stored.queue_export(REQUEST, by=world.compliance)


def fresh(export):
    return Export.objects.get(id=export.id)


def content(world, export):
    return b"".join(stored.download(fresh(export), by=world.compliance))


def while_writing(monkeypatch, interruption):
    """Call it once, after the file is written and before it is stored."""

    def write(file, request, progress):
        rows = writing.write_export(file, request, progress)
        monkeypatch.setattr(stored, "write_export", writing.write_export)
        interruption(progress)
        return rows

    monkeypatch.setattr(stored, "write_export", write)


def test_a_file_is_stored_in_pieces_and_its_download_is_recorded(world, export, monkeypatch):
    monkeypatch.setattr(stored, "CHUNK_BYTES", 1000)
    with pytest.raises(Conflict, match="not ready"):
        content(world, export)
    expected = Event.objects.count()
    stored.run_next_export()
    file = content(world, export)
    assert len([json.loads(line) for line in file.splitlines()]) == expected
    assert (fresh(export).size, fresh(export).rows_done) == (len(file), expected)
    assert export.chunks.count() > 3
    assert Event.objects.get(type="audit.export_downloaded").actor == "compliance"


def test_progress_shows_while_it_runs_and_the_next_export_waits(world, export, monkeypatch):
    monkeypatch.setattr(stored, "REPORT_SECONDS", 0.01)
    second = stored.queue_export(REQUEST, by=world.compliance)

    def look(progress):
        progress(3)
        eventually(lambda: fresh(export).rows_done == 3)
        stored.run_next_export()
        assert fresh(export).rows_total == Event.objects.count()
        assert (fresh(export).state, fresh(second).state) == ("running", "queued")

    while_writing(monkeypatch, look)
    stored.run_next_export()
    assert fresh(export).state == "ready"


def test_a_lost_export_runs_again_and_its_first_worker_stores_nothing(world, export, monkeypatch):
    monkeypatch.setattr(stored, "REPORT_SECONDS", 600)

    def be_given_up(progress):
        Export.objects.update(updated_at=F("updated_at") - timedelta(minutes=3))
        stored.tend_exports()

    while_writing(monkeypatch, be_given_up)
    stored.run_next_export()
    assert (fresh(export).state, ExportChunk.objects.count()) == ("queued", 0)
    stored.run_next_export()
    assert (fresh(export).state, fresh(export).attempt) == ("ready", 2)


def test_an_export_that_keeps_killing_its_worker_fails(export):
    Export.objects.update(
        state="running", attempt=3, updated_at=F("updated_at") - timedelta(hours=1)
    )
    stored.tend_exports()
    assert fresh(export).state == "failed"


def test_an_old_export_is_removed(world, export):
    stored.run_next_export()
    stored.tend_exports()
    assert fresh(export).state == "ready"
    Export.objects.update(updated_at=F("updated_at") - timedelta(days=8))
    stored.tend_exports()
    assert not ExportChunk.objects.exists()
    with pytest.raises(Conflict, match="Removed after 7 days"):
        content(world, export)


def test_an_erasure_removes_stored_files_and_restarts_one_in_progress(world, export, monkeypatch):
    action = world.paid_refund(summary="Zoë Quill called.")
    stored.run_next_export()
    assert b"Quill" in content(world, export)
    running = stored.queue_export(REQUEST, by=world.compliance)
    while_writing(
        monkeypatch, lambda _: request_erasure(action.customer_id, by=world.compliance.actor)
    )
    stored.run_next_export()
    assert (fresh(export).state, fresh(running).state) == ("removed", "queued")
    assert not ExportChunk.objects.exists()
    stored.run_next_export()
    assert b"Quill" not in content(world, running)


def test_one_person_cannot_queue_without_end(world, export):
    for _ in range(stored.MAX_WAITING_EXPORTS - 1):
        stored.queue_export(REQUEST, by=world.compliance)
    with pytest.raises(Conflict, match="5 exports in progress"):
        stored.queue_export(REQUEST, by=world.compliance)
