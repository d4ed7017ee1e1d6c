import pytest

from tests.console.review.reading import signed_in


@pytest.fixture
def analyst(world):
    return signed_in(world.analyst, enforce_csrf_checks=True)


@pytest.fixture
def senior(world):
    return signed_in(world.senior, enforce_csrf_checks=True)
