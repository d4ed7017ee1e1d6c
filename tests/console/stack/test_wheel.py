"""Users install a wheel, which can lack a file that other tests find in the checkout."""

import re

import httpx

from tests.factories import PASSWORD
from tests.faults.clients import Agent, Balancer, Reviewer, form_with
from tests.harness.commands import Running, eventually, run

CONFIG = """
version = 1
[connectors.office]
kind = "http"
base_url = "{office}"
secret_env = "OFFICE_SECRET"
[tools.refund_payment]
connector = "office"
"""


def test_the_main_job_runs_from_the_wheel_in_an_empty_folder(
    from_the_wheel, new_install, new_folder, office, tmp_path
):
    def secondkey(*arguments, **options):
        result = run(*arguments, env=new_install, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    office.add_payment("txn_1", 5000, "USD")
    (config := tmp_path / "secondkey.toml").write_text(CONFIG.format(office=office.url))
    with Running(
        "up", "--config", config, "--port", 0, env=new_install, log=tmp_path / "log"
    ) as up:
        up.wait_for("Ctrl-C")
        secondkey("user", "add", "analyst", "--role", "analyst", "--password-stdin", input=PASSWORD)
        key = secondkey("agent", "add", "bot", "--grant", "refund_payment").strip()
        server = Balancer([httpx.URL(new_folder.read("address")).port], timeout=60)
        agent, analyst = Agent(server, key), Reviewer(server, "analyst", PASSWORD)

        id = agent.refund("first", "txn_1", 1200).json()["id"]
        page = analyst.open(f"/actions/{id}/").text
        files = re.findall(r'(?:href|src)="(/static/[^"#]+)', page)
        assert {analyst.open(file).status for file in files} == {200}
        assert analyst.submit(form_with('value="approve"', page), decision="approve").status == 302
        eventually(lambda: agent.status(id).json()["state"] == "succeeded")
        register = secondkey("audit", "export", "--register", "--format", "csv", "--output", "-")

    assert [(refund["action_id"], refund["amount"]) for refund in office.refunds] == [(id, 1200)]
    assert id in register
