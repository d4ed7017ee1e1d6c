import pytest

from tests.approvals.drafting.steps import RULES


@pytest.fixture
def second(world):
    """A second admin, on an install that has rules."""
    world.configure(RULES)
    return world.person("admin2", "admin")
