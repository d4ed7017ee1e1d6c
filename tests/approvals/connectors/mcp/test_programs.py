"""A stdio server's life: how it starts, what it sees, and that it never outlives us."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from approvals.config.active import active
from approvals.connectors.protocol import NotSent, Unavailable
from approvals.connectors.registry import connect as shared_client
from approvals.controls import configuration
from approvals.values.actors import SHELL
from tests.approvals.connectors.mcp.conftest import CANCEL, GET, OLDER
from tests.fakes.mcp import McpFake
from tests.harness.commands import eventually


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr("approvals.connectors.mcp.program.GRACE_SECONDS", 0.2)


@pytest.fixture
def shop():
    with McpFake() as shop:
        shop.add_order("ord_1")
        yield shop


def is_gone(copy):
    try:
        return psutil.Process(copy["pid"]).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_sees_only_the_path_home_locale_and_named_variables(serve, monkeypatch):
    given = {"SHOP_TOKEN": "5ecret-value", "SHOP_REGION": "eu-west-1", "LC_TIME": "C"}
    for name, value in {**given, "USER": "me", "TERM": "xterm", "OTHER_KEY": "x"}.items():
        monkeypatch.setenv(name, value)
    shop, connector = serve(stdio=True, settings={"env": ["SHOP_TOKEN", "SHOP_REGION"]})
    shop.orders["ord_1"]["note"] = "5ecret-value in eu-west-1"
    assert connector.read(GET)["note"] == "[secret] in eu-west-1"
    seen = shop.started[0]["environment"]
    assert seen.items() >= given.items()
    others = {name for name in seen.keys() - given.keys() if not name.startswith("LC_")}
    assert {"PATH"} <= others <= {"PATH", "HOME", "LANG", "LANGUAGE"}


def test_junk_on_standard_output_is_passed_over(serve):
    shop, connector = serve(stdio=True)
    shop.fault("execute", "junk")
    assert connector.execute(CANCEL).status == "succeeded"


def test_one_that_dies_is_started_again_for_the_next_write(serve):
    shop, connector = serve(stdio=True)
    connector.read(GET)
    os.kill(shop.started[0]["pid"], signal.SIGKILL)
    assert connector.execute(CANCEL).status == "succeeded"
    assert (len(shop.started), shop.executions) == (2, 1)


def test_one_that_hangs_gets_no_write_and_is_replaced(serve):
    shop, connector = serve(stdio=True, settings={"timeout": "2s"})
    connector.read(GET)
    os.kill(shop.started[0]["pid"], signal.SIGSTOP)
    with pytest.raises(NotSent, match="did not answer in time"):
        connector.execute(CANCEL)
    eventually(lambda: is_gone(shop.started[0]))
    assert connector.execute(CANCEL).status == "succeeded"
    assert shop.executions == 1


def test_one_that_exits_when_asked_for_a_newer_revision_is_asked_for_an_older(serve):
    shop, connector = serve(stdio=True, revision=OLDER)
    shop.fatal_methods = {"server/discover"}
    assert connector.read(GET)["id"] == "ord_1"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"command": ["no-such-server"]}, "no-such-server could not be started: it is not on PATH"),
        ({"command": ["true"], "folder": "/no/such/folder"}, "/no/such/folder, is not on this"),
        (
            {"command": ["sh", "-c", "echo bad key $SHOP_KEY >&2; exit 7"], "env": ["SHOP_KEY"]},
            "exited with status 7. Its standard error ends: “bad key [secret]”",
        ),
        ({"command": ["sleep", "60"], "timeout": "1s"}, "did not answer in time"),
    ],
)
def test_one_that_cannot_start_says_why(connect, monkeypatch, keys, cause):
    monkeypatch.setenv("SHOP_KEY", "5ecret-value")
    with pytest.raises(Unavailable) as raised:
        connect(**keys).live_operations()
    assert cause in str(raised.value)


def test_it_runs_in_the_files_folder_until_its_connector_leaves_the_file(world, shop, tmp_path):
    tool = '[tools.get_order]\nconnector = "shop"\neffect = "read"\n'
    text = world.config_text(shop.table(stdio=True) + tool)
    configuration.apply(text, by=SHELL, file_name=str(tmp_path / "secondkey.toml"))
    assert all(map(is_gone, shop.started))

    shared_client(active().connectors["shop"]).read(GET)
    active()
    copy = shop.started[-1]
    assert (copy["folder"], is_gone(copy)) == (str(tmp_path), False)

    world.configure()
    active()
    eventually(lambda: is_gone(copy))


def test_it_and_its_children_end_when_we_are_killed_though_they_ignore_every_hint(shop):
    command = ["sh", "-c", '"$@"; true', "sh", *shop.command("--stubborn")]
    script = (
        "import os, signal; from approvals.connectors.mcp.program import Program;"
        f"program = Program({command!r}, '.', {{}}); input(); os.kill(os.getpid(), signal.SIGKILL)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as secondkey:
        (copy,) = eventually(lambda: shop.started)
        assert not is_gone(copy)
        secondkey.communicate(b"\n")
    eventually(lambda: is_gone(copy))
