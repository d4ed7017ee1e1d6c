import pytest

from approvals.audit import working_rows
from tests.factories import World
from tests.fakes.office import OfficeFake
from tests.fakes.stripe import StripeFake


@pytest.fixture
def office():
    with OfficeFake() as fake:
        yield fake


@pytest.fixture
def stripe_fake():
    with StripeFake() as fake:
        yield fake


@pytest.fixture
def world(transactional_db, office, stripe_fake):
    return World(office, stripe_fake)


@pytest.fixture(autouse=True)
def _passed_time_is_forgotten(monkeypatch):
    monkeypatch.setattr(working_rows, "MAX_CLOCK_GAP", working_rows.MAX_CLOCK_GAP)
