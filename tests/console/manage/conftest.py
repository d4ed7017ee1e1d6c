import pytest
from django.test import Client


@pytest.fixture
def as_person():
    def as_person(person):
        client = Client()
        client.force_login(person)
        return client

    return as_person


@pytest.fixture
def admin(world, as_person):
    return as_person(world.admin)
