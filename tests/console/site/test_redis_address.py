import ssl
import subprocess

import pytest
import redis
from django.core.exceptions import ImproperlyConfigured
from kombu import Connection
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from console.site import environment
from console.site.redis_address import broker_options, broker_url
from console.stack import ports
from console.stack.binaries import program
from tests.approvals.connectors.test_tls import tls  # noqa: F401


@pytest.fixture
def read(monkeypatch, data_folder):
    def read(url):
        monkeypatch.setenv("REDIS_URL", url)
        return environment.redis_url(data_folder)

    return read


def send_through_kombu(url):
    with Connection(broker_url(url), transport_options=broker_options(url)) as broker:
        broker.ensure_connection(max_retries=0)
        with broker.SimpleQueue("actions") as queue:
            queue.put("wake")


@pytest.fixture
def guarded_redis(tmp_path, tls):  # noqa: F811
    """A server on loopback, plain and over TLS, whose password has to be percent-encoded."""
    plain, secure, pem = ports.reserve(), ports.reserve(), tmp_path / "server.pem"
    options = f"--bind 127.0.0.1 --port {plain} --tls-port {secure} --tls-auth-clients no".split()
    options += ["--tls-cert-file", pem, "--tls-key-file", pem, "--requirepass", "p@s;/+"]
    with subprocess.Popen([program("valkey-server"), *options], cwd=tmp_path) as server:
        try:
            patiently = Retry(ConstantBackoff(0.05), 600)
            redis.Redis("127.0.0.1", plain, password="p@s;/+", retry=patiently).ping()
            host = ":p%40s;%2F+@127.0.0.1"
            yield f"redis://{host}:{plain}", f"rediss://{host}:{secure}"
        finally:
            server.kill()


def test_kombu_and_redis_py_meet_in_one_database(read, guarded_redis, data_folder):
    plain, secure = guarded_redis
    for address, database in [
        (f"{secure}?ssl_cert_reqs=CERT_REQUIRED&db=6", 6),
        (f"{plain}?db=2", 2),
        (f"{plain}/3?socket_timeout=5&health_check_interval=10&protocol=3", 3),
        (f"{plain}/1?db=4", 4),
        (f"{data_folder.redis_url}?db=5&socket_timeout=5", 5),
    ]:
        url = read(address)
        send_through_kombu(url)
        with redis.Redis.from_url(url) as client:
            assert (client.get_connection_kwargs()["db"], client.llen("actions")) == (database, 1)


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [
        ("CERT_REQUIRED", ssl.CERT_REQUIRED),
        ("required", ssl.CERT_REQUIRED),
        ("CERT_OPTIONAL", ssl.CERT_OPTIONAL),
        ("CERT_NONE", ssl.CERT_NONE),
    ],
)
def test_both_check_the_certificate_alike(read, spelling, meant):
    url = read(f"rediss://127.0.0.1/1?ssl_cert_reqs={spelling}&ssl_ca_certs=/etc/ca.pem")
    assert redis.ConnectionPool.from_url(url).make_connection().cert_reqs == meant
    assert Connection(broker_url(url)).ssl == {
        "ssl_cert_reqs": meant,
        "ssl_ca_certs": "/etc/ca.pem",
    }


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://127.0.0.1?ssl_cert_reqs=CERT_REQUIRED", "rediss://"),
        ("rediss://127.0.0.1?ssl_cert_reqs=maybe", "maybe"),
        ("rediss://127.0.0.1?ssl_colour=red", "ssl_colour"),
        ("redis://127.0.0.1?socket_timeout=soon", "socket_timeout"),
        ("redis://127.0.0.1?colour=red", "colour"),
        ("redis://127.0.0.1/cache", "number"),
        ("redis://me:hunter2#@127.0.0.1", "percent-encoded"),
    ],
)
def test_an_address_that_cannot_work_is_refused_with_its_cause(read, url, cause):
    with pytest.raises(ImproperlyConfigured, match=f"^REDIS_URL must .*{cause}") as refused:
        read(url)
    assert "hunter2" not in str(refused.value)
