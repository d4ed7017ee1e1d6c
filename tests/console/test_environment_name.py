import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from console.site import environment
from tests.console.review.reading import signed_in, text_of


def test_every_kind_of_page_names_the_environment_once_it_is_set(world, settings):
    analyst = signed_in(world.analyst)
    assert "Environment:" not in text_of(analyst.get("/"))
    settings.ENVIRONMENT = "Live"
    pages = [analyst.get("/"), analyst.get("/manage/health/"), Client().get("/accounts/login/")]
    for page in (*pages, Client().get("/no-such-page/", follow=True)):
        assert "<title>[Live] " in page.content.decode()
        assert "Environment: Live" in text_of(page)


@pytest.mark.parametrize("name", ["x" * 41, "Te\u202est"])
def test_a_name_that_cannot_be_shown_is_refused(monkeypatch, name):
    monkeypatch.setenv("SECONDKEY_ENVIRONMENT", name)
    with pytest.raises(ImproperlyConfigured, match="SECONDKEY_ENVIRONMENT"):
        environment.name()
