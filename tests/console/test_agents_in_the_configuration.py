"""A name under `agents` that matches nobody is allowed, and never passes in silence."""

from approvals.access.agents import revoke_agent
from tests.console.test_config_and_agent_commands import secondkey
from tests.harness.commands import run

TABLES = """
[[rules]]
name = "Large"
agents = ["{0}"]
approvals = 2

[[budgets]]
name = "Daily"
agents = ["{0}"]
tools = ["refund_payment"]
per = "agent"
window = "24h"
max_count = 5

[webhooks.bot]
url = "http://127.0.0.1/hook"
secret_env = "OFFICE_SECRET"
agents = ["{0}"]

[notifications.mail]
url_env = "OFFICE_SECRET"
agents = ["{0}"]
"""
PAGES = {
    "/manage/configuration/": 4,
    "/controls/rules/": 1,
    "/controls/budgets/": 1,
    "/deliveries/": 2,
}


def file_naming(agent, world, folder):
    (folder / "ops.toml").write_text(world.config_text(TABLES.format(agent)))
    return folder / "ops.toml"


def test_a_misspelt_agent_is_warned_of_by_the_commands_and_the_pages(world, client, tmp_path):
    warning = "no agent named suport-bot, so that name matches nothing. Did you mean support-bot?"
    for command in ("check", "apply"):
        _, notes = secondkey("config", command, file_naming("suport-bot", world, tmp_path))
        for place in ('rules."Large"', 'budgets."Daily"', "webhooks.bot", "notifications.mail"):
            assert f"{place}.agents: there is {warning}" in notes

    client.force_login(world.admin)
    assert {page: client.get(page).text.count(warning) for page in PAGES} == PAGES
    assert "refund_payment by suport-bot" in client.get("/manage/configuration/").text

    world.add_agent("suport-bot")
    assert not any("no agent named" in client.get(page).text for page in PAGES)


def test_an_agent_is_warned_of_once_it_is_revoked(world, tmp_path):
    file = file_naming("Support-Bot", world, tmp_path)
    assert ".agents" not in secondkey("config", "apply", file)[1]
    revoke_agent("support-bot", by=world.admin)
    assert secondkey("config", "check", file)[1].count("support-bot is revoked") == 4


def test_without_a_database_the_check_says_what_it_could_not_look_at(
    world, tmp_path, new_install, new_folder
):
    result = run("config", "check", file_naming("suport-bot", world, tmp_path), env=new_install)
    assert result.returncode == 0
    assert "with no database to ask, these agents may not exist: suport-bot." in result.stderr
    assert not new_folder.path.exists()
