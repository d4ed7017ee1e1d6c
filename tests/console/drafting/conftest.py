import pytest

from tests.approvals.drafting.conftest import second  # noqa: F401
from tests.console.review.reading import signed_in


@pytest.fixture
def admin(world, second):  # noqa: F811
    return signed_in(world.admin)
