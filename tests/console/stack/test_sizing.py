import os
import subprocess
import sys

import pytest

from console.stack import sizing
from console.stack.errors import StackError
from console.stack.sizing import GIGABYTE, web_size


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def with_limits(cores, cpu="max 100000", memory="max"):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
        monkeypatch.setattr(os, "sysconf", lambda name: 2**18)  # 64 GB
        monkeypatch.setattr(sizing, "CONTROL_GROUP", tmp_path)
        (tmp_path / "cpu.max").write_text(f"{cpu}\n")
        (tmp_path / "memory.max").write_text(f"{memory}\n")

    return with_limits


@pytest.mark.parametrize(
    ("limits", "max_connections", "size"),
    [
        ({"cores": 1}, 200, (1, 20)),
        ({"cores": 2}, 200, (2, 20)),
        ({"cores": 64}, 200, (4, 20)),
        ({"cores": 64, "cpu": "150000 100000"}, 200, (2, 20)),
        ({"cores": 64, "memory": GIGABYTE // 2}, 200, (1, 20)),
        ({"cores": 64, "memory": 2 * GIGABYTE}, 200, (3, 20)),
        ({"cores": 64}, 100, (2, 10)),
        ({"cores": 64}, 25, (1, 20)),
    ],
)
def test_the_default_fits_the_cores_the_memory_and_the_database(
    machine, limits, max_connections, size
):
    machine(**limits)
    assert web_size(None, pool=20, max_connections=max_connections) == size


def test_a_chosen_number_shares_the_connections_or_is_refused():
    assert web_size(12, pool=20, max_connections=200) == (12, 10)
    with pytest.raises(StackError, match="25 web processes need a max_connections of 205"):
        web_size(25, pool=20, max_connections=200)


def test_the_resident_supervisor_loads_no_large_library():
    large = {"django.db", "django.conf", "psycopg", "redis", "pydantic", "structlog"}
    code = f"import sys, console.stack.resident; print({large} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
