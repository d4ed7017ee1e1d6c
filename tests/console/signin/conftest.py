import pytest

from approvals.access.people import add_person
from tests.factories import PASSWORD


@pytest.fixture
def ana(db):
    return add_person("Ana", roles=["analyst"], password=PASSWORD, by=None)
