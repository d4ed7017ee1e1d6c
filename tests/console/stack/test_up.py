import json
import re
import signal
import subprocess

import httpx
import psutil

from approvals.audit.sealing import seal
from console.stack import ports
from console.stack.folder import DataFolder
from console.stack.servers import Postgres, Redis
from tests.harness import isolation
from tests.harness.commands import Running, eventually, run

CONFIG = """
version = 1
[connectors.office]
kind = "http"
base_url = "{office}"
secret_env = "OFFICE_SECRET"
[tools.tag_transaction]
connector = "office"
"""


def family(running):
    return psutil.Process(running.process.pid).children(recursive=True)


def alive(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


def tag(address, key, tag):
    """Stage a reversible write, and return its state once it is done."""
    with httpx.Client(
        base_url=f"{address}/api/v1",
        headers={"Authorization": f"Bearer {key}", "Idempotency-Key": tag},
        transport=httpx.HTTPTransport(retries=9),
        timeout=60,
    ) as agent:
        write = {"tool": "tag_transaction", "arguments": {"transaction_id": "txn_1", "tag": tag}}
        staged = agent.post("/actions", json={**write, "case": {"summary": "It looks odd."}})
        assert staged.is_success, staged.text
        status = f"/actions/{staged.json()['id']}?wait=25"
        eventually(lambda: agent.get(status).json()["done"], 120)
        return agent.get(status).json()["state"]


def test_up_serves_outlives_its_children_and_leaves_nothing_behind(
    new_install, new_folder, office, tmp_path
):
    office.add_payment("txn_1", 5000, "USD")
    config = tmp_path / "secondkey.toml"
    config.write_text(CONFIG.format(office=office.url))
    command = ("up", "--config", config, "--port", 0, "--web-processes", 2)
    with Running(*command, env=new_install, log=tmp_path / "log") as up:
        address = re.search(r"running at (\S+)", up.wait_for("Ctrl-C").output)[1]
        assert "secondkey user add" in up.output  # there are no accounts
        added = run("agent", "add", "bot", "--grant", "tag_transaction", env=new_install)
        key = added.stdout.strip()
        assert tag(address, key, "first") == "succeeded"

        second = run("up", "--port", 0, env=new_install)
        assert (second.returncode, second.stdout) == (1, "")
        assert f"already running on {new_folder.path}, at {address}" in second.stderr

        servers = {Postgres(new_folder).pid, Redis(new_folder).pid}
        children = psutil.Process(up.process.pid).children()
        assert sum("web" in child.cmdline() for child in children) == 2
        for child in children:
            if child.pid in servers or {"web", "actions"} & {*child.cmdline()}:
                child.kill()
        up.wait_for("postgres server had stopped").wait_for("web server stopped")
        up.wait_for("web server 2 stopped")
        assert tag(address, key, "second") == "succeeded"
        assert office.tag_of("txn_1") == "second"

        everyone = family(up)
        assert up.stop() == 0
        assert alive(everyone) == []

    later = tmp_path / "later.toml"
    later.write_text(config.read_text() + "[limits]\ncalls_per_minute = 5\n")
    assert run("config", "apply", later, env=new_install).returncode == 0
    assert not Postgres(new_folder).answers()
    refused = run(*command, env=new_install)
    assert refused.returncode == 1
    assert f"{config} was replaced by version 2" in refused.stderr


def test_the_demo_prints_a_curl_line_that_works_and_a_sigkill_leaves_nothing(
    new_install, new_folder, tmp_path
):
    elsewhere = {"DATABASE_URL": f"postgresql:///real?host={tmp_path}"}
    with Running("demo", "--port", 0, env=new_install | elsewhere, log=tmp_path / "log") as demo:
        welcome = demo.wait_for("Ctrl-C").output
        curl = re.search(r"curl (?:.*\\\n)*.*", welcome)[0]
        reply = subprocess.run(curl, shell=True, capture_output=True, text=True).stdout
        assert json.loads(reply)["state"] == "pending"
        assert [path.name for path in new_folder.path.iterdir()] == ["demo"]
        everyone = family(demo)
        demo.stop(signal.SIGKILL)
        eventually(lambda: not alive(everyone))
    isolation.remove(DataFolder(new_folder.path / "demo"))


def test_a_port_in_use_gets_a_plain_message_before_anything_starts(new_install, new_folder):
    with ports.listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        result = run("up", "--port", port, env=new_install)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Port {port} is already in use.")
    assert not (new_folder.path / "postgres").exists()


def test_a_machine_without_the_signing_key_writes_nothing_to_a_shared_database(
    world, data_folder, new_install
):
    seal()
    shared = {"DATABASE_URL": data_folder.database_url, "REDIS_URL": data_folder.redis_url}
    result = run("agent", "add", "bot", "--grant", "tag_transaction", env=new_install | shared)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Set SECONDKEY_SIGNING_KEY" in result.stderr


def test_help_creates_nothing(new_install, new_folder):
    assert "--config" in run("up", "--help", env=new_install).stdout
    assert not new_folder.path.exists()


def test_an_unreachable_database_is_named_without_a_traceback(new_install, tmp_path):
    nowhere = {"DATABASE_URL": f"postgresql://me:hunter2@/secondkey?host={tmp_path}"}
    result = run("scheduler", env=new_install | nowhere)
    assert result.returncode == 1
    assert result.stderr.startswith("Cannot reach PostgreSQL. Check DATABASE_URL.")
    assert "hunter2" not in result.stderr
