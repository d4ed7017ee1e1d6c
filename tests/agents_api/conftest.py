import pytest

from agents_api import callers
from approvals.access.agents import create_agent
from approvals.config.active import active
from tests.agents_api.clients import Rest


@pytest.fixture
def rest(world):
    return Rest(world.key)


@pytest.fixture
def host(world):
    """A host application with a per-customer key, granted every tool."""
    _, key = create_agent("shop", grants=list(active().tools), per_customer=True, by=None)
    return Rest(key)


@pytest.fixture(autouse=True)
def _redis_is_not_remembered_as_down(monkeypatch):
    monkeypatch.setattr(callers, "_quiet_until", 0.0)
