import pytest

from tests.approvals.manual.bank import Bank


@pytest.fixture
def bank(world):
    return Bank(world)
