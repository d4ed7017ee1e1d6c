import pytest

from tests.approvals.facts.shop import Shop
from tests.fakes.mcp import McpFake


@pytest.fixture
def shop(world):
    with McpFake() as fake:
        yield Shop(world, fake)
