import ssl

import pytest
from django.core.exceptions import ImproperlyConfigured
from kombu import Connection

from console.site import environment
from console.site.checks import nodes_share_their_keys
from console.site.redis_address import broker_url
from console.stack.binaries import program
from console.stack.errors import StackError
from console.stack.folder import DataFolder
from tests.harness.commands import run


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Secondkey.Example.com/ ", "https://secondkey.example.com"),
        ("https://secondkey.example.com:443", "https://secondkey.example.com"),
        ("https://secondkey.example.com:8443/", "https://secondkey.example.com:8443"),
        ("http://[::1]:8000", "http://[::1]:8000"),
        ("", "http://127.0.0.1:8000"),
    ],
)
def test_the_public_url_is_read_as_a_browser_would_send_it(monkeypatch, new_folder, typed, origin):
    monkeypatch.setenv("SECONDKEY_PUBLIC_URL", typed)
    assert environment.public_url(new_folder) == origin


@pytest.mark.parametrize(
    ("read", "variable", "value"),
    [
        (environment.public_url, "SECONDKEY_PUBLIC_URL", "secondkey.example.com"),
        (environment.public_url, "SECONDKEY_PUBLIC_URL", "https://example.com/secondkey"),
        (environment.public_url, "SECONDKEY_PUBLIC_URL", "https://example.com:port"),
        (environment.signing_key, "SECONDKEY_SIGNING_KEY", "c2hvcnQ="),
        (environment.signing_key, "SECONDKEY_SIGNING_KEY", "not base64: é"),
        (environment.database, "DATABASE_URL", "sqlite:///secondkey.db"),
        (environment.database, "DATABASE_URL", "host=db user=secondkey"),
        (environment.database, "DATABASE_URL", "postgresql://me:pass#word@db/secondkey"),
        (environment.database, "SECONDKEY_DATABASE_CONNECTIONS", "0"),
        (environment.redis_url, "REDIS_URL", "localhost:6379"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, new_folder, read, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ImproperlyConfigured, match=f"^{variable} must"):
        read(new_folder)


def test_celery_and_redis_py_agree_on_the_socket_and_its_database():
    broker = Connection(broker_url("unix:///run/redis.sock?db=3"))
    assert (broker.hostname, broker.virtual_host) == (
        "socket:///run/redis.sock?virtual_host=3",
        "/",
    )


def test_celery_checks_the_certificate_of_redis():
    assert Connection(broker_url("rediss://cache/1")).ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}


def test_the_deployment_check_is_clean_behind_https(new_install):
    https = {"SECONDKEY_PUBLIC_URL": "https://secondkey.example.com"}
    result = run("check", "--deploy", "--fail-level", "WARNING", env=new_install | https)
    assert (result.returncode, result.stderr) == (0, "")
    assert "no issues (0 silenced)" in result.stdout


def test_the_deployment_check_warns_of_keys_that_other_nodes_lack(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://db/secondkey")
    monkeypatch.setenv("REDIS_URL", "redis://cache")
    monkeypatch.setenv("SECONDKEY_SIGNING_KEY", "set")
    [warning] = nodes_share_their_keys()
    assert "SECONDKEY_SECRET_KEY" in warning.msg


@pytest.mark.parametrize(
    ("variable", "use"),
    [
        ("SECONDKEY_DATA_DIR", DataFolder.from_environment),
        ("SECONDKEY_CACHE_DIR", lambda: program("psql")),
    ],
)
def test_a_folder_in_the_home_of_nobody_is_named(monkeypatch, variable, use):
    monkeypatch.setenv(variable, "~no-such-user/secondkey")
    with pytest.raises(StackError, match=variable):
        use()
