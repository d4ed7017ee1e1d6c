import subprocess
import sys

import pytest

from console.stack.servers import Postgres
from tests.factories import SECRETS
from tests.harness.commands import run
from tests.harness.isolation import CHECKOUT
from tests.upgrades import providers, sets


@pytest.fixture(scope="session")
def unreleased(tmp_path_factory):
    into = tmp_path_factory.mktemp("stored") / sets.UNRELEASED
    subprocess.run([sys.executable, "-m", "tests.upgrades.store", into], cwd=CHECKOUT, check=True)
    return into


@pytest.fixture(params=sets.NAMES)
def stored(request):
    is_released = request.param in sets.RELEASED
    return sets.HERE / request.param if is_released else request.getfixturevalue("unreleased")


@pytest.fixture
def offline(new_install):
    """With no secrets, nothing calls the old ports that a stored configuration names."""
    return {name: value for name, value in new_install.items() if name not in SECRETS}


@pytest.fixture
def secondkey(offline, new_folder):
    def succeed(*arguments):
        result = run(*arguments, env=offline)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    with Postgres(new_folder, durable=False).in_use():
        yield succeed


@pytest.fixture
def fakes(tmp_path):
    with providers.running(tmp_path) as running:
        yield running
