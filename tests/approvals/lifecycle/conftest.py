import pytest


@pytest.fixture(params=["office", "stripe"])
def provider(request, world):
    return getattr(world, request.param)
