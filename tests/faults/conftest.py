import pytest

from tests.factories import PASSWORD
from tests.faults.clients import Agent, Balancer, Reviewer
from tests.faults.desk import Desk


@pytest.fixture
def desk(web, world):
    """The agent and an analyst, both on the real web server."""
    balancer = Balancer([int(web.url.rpartition(":")[2])], timeout=120)
    analyst = Reviewer(balancer, "analyst", PASSWORD)
    return Desk(Agent(balancer, world.key), {"analyst": analyst})
