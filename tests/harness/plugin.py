"""Real servers for the tests. Loaded with `-p`, to run before Django reads its settings."""

import signal
from contextlib import ExitStack

import pytest
import redis
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate

from console.cli import collect_garbage_less_often
from console.stack import schema
from console.stack.folder import DataFolder
from console.stack.servers import Postgres, Redis
from tests.harness import clusters, isolation
from tests.harness.database import empty_tables


def pytest_addoption(pluginmanager):
    # Slow to import, and the one test that uses it runs it as a command.
    pluginmanager.set_blocked("schemathesis")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    collect_garbage_less_often()
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    folder = stack.enter_context(isolation.own_data_folder())
    isolation.point_at(folder, "tests.harness.settings")


@pytest.fixture(scope="session")
def data_folder():
    return DataFolder.from_environment()


@pytest.fixture(scope="session")
def _is_migrated(data_folder):
    return clusters.reuse(data_folder)


@pytest.fixture(scope="session")
def postgres_server(data_folder, _is_migrated):
    """This run's PostgreSQL. A test may `stop()` it, and must `start()` it again."""
    server = Postgres(data_folder, durable=False)
    with server.in_use():
        yield server


@pytest.fixture(scope="session")
def redis_server(data_folder):
    """This run's Redis. A test may `stop()` it; the next test finds it running and empty."""
    server = Redis(data_folder)
    with server.in_use():
        yield server


@pytest.fixture(autouse=True)
def _empty_redis(redis_server, data_folder):
    redis_server.revive()
    with redis.Redis.from_url(data_folder.redis_url) as client:
        client.flushall()


@pytest.fixture(scope="session")
def django_db_setup(postgres_server, _is_migrated, django_test_environment, django_db_blocker):
    if not _is_migrated:
        with django_db_blocker.unblock():
            schema.migrate()
            schema.disconnect()
        postgres_server.stop()
        clusters.keep(postgres_server.folder)
        postgres_server.start()
    type(connection.ops).execute_sql_flush = staticmethod(empty_tables)
    # Each flush would write Django's permissions again. Secondkey has roles, and reads none.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    yield
    with django_db_blocker.unblock():
        schema.disconnect()
