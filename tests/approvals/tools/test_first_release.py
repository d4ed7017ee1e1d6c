import pytest

from approvals.tools.first_release import stored_from
from tests.approvals.tools.own import fields, own

SCHEMA = fields(
    id={"type": "string"},
    owner={"type": ["string", "null"], "default": "nobody"},
    at={"type": "string", "format": "date-time"},
    note={"type": "string"},
    rows={"type": "array", "items": fields(n={"type": "integer"}, tone={"enum": ["calm"]})},
) | {"required": ["id"]}
SENT = {
    "id": " c1",
    "owner": None,
    "at": " next tuesday",
    "note": "Hi",
    "rows": '[{"n": "5", "tone": "Calm"}]',
}
# As the first release stored it.
STORED = {
    "id": "c1",
    "owner": "nobody",
    "at": "next tuesday",
    "note": "Hi",
    "rows": [{"n": 5, "tone": "calm"}],
}


def test_a_retry_is_recognised_though_today_it_would_be_stored_otherwise_or_refused():
    tool = own(SCHEMA, more='target = "id"')

    assert stored_from(tool, SENT, STORED, erased=())
    assert stored_from(tool, SENT | {"note": "Other"}, STORED, erased={"note"})


@pytest.mark.parametrize(
    "change", [{"owner": "ann"}, {"note": "hi"}, {"note": None}, {"rows": []}, {"more": 1}]
)
def test_another_request_is_not(change):
    assert not stored_from(own(SCHEMA, more='target = "id"'), SENT | change, STORED, erased=())
