import re
from pathlib import Path

import pytest

from approvals.config.loading import ConfigError, load
from approvals.connectors.mcp.settings import McpSettings
from approvals.connectors.protocol import Unavailable
from tests.approvals.connectors.mcp.conftest import GET
from tests.fakes.mcp import McpFake

TABLE = 'version = 1\n[connectors.shop]\nkind = "mcp"\n'


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ("", "exactly one of url, url_env and command"),
        ('url = "http://127.0.0.1/mcp"\ncommand = ["a"]', "exactly one of"),
        ('command = "some-server --root /srv"', "command: must be a list, such as"),
        ("command = []", "must start with the program"),
        ('command = ["a"]\ntoken_env = "X"', "name a command's variables in env"),
        ('url = "http://127.0.0.1/mcp"\nenv = ["X"]', "a url takes token_env"),
        ('url = "127.0.0.1:9000"', "must start with https:// or http://"),
        ('url = "http://me:pw@127.0.0.1/mcp"', "use token_env"),
        ('url_env = "NOT_SET_HERE"', "NOT_SET_HERE is not set"),
    ],
)
def test_a_wrong_table_says_how_to_mend_it(keys, fix):
    with pytest.raises(ConfigError, match=fix):
        load(TABLE + keys)


def test_a_server_that_cannot_be_listed_stops_the_file_with_the_cause():
    with McpFake(token="right-token") as shop:
        with pytest.raises(ConfigError, match=r"HTTP 404 \(check the url"):
            load(f'{TABLE}url = "{shop.url}"')
        with pytest.raises(ConfigError, match="HTTP 401"):
            load(f'{TABLE}url = "{shop.endpoint}"')
        shop.stop()
        with pytest.raises(ConfigError, match=r"connectors\.shop: .*no connection could be made"):
            load(f'{TABLE}url = "{shop.endpoint}"')


def test_the_url_can_come_from_the_environment(serve, connect, monkeypatch):
    shop, _ = serve()
    shop.path = f"/{'k3y' * 12}/mcp"
    monkeypatch.setenv("SHOP_URL", f" {shop.url}{shop.path}?api_key=5ecret-value\n")
    shop.orders["ord_1"]["note"] = f"{shop.path} 5ecret-value"
    assert connect(url_env="SHOP_URL").read(GET)["note"] == "/[secret]/mcp [secret]"
    monkeypatch.setenv("SHOP_URL", "shop.example")
    with pytest.raises(Unavailable, match="SHOP_URL must hold an https://"):
        connect(url_env="SHOP_URL")


def test_every_spelling_of_one_server_has_one_address(monkeypatch):
    def address(**keys):
        return McpSettings(kind="mcp", **keys).address

    monkeypatch.setenv("SHOP_URL", "https://Shop.example:443/mcp/")
    assert address(url_env="SHOP_URL") == address(url="https://shop.example/mcp", timeout="5s")
    assert address(url_env="SHOP_URL") != address(url="https://shop.example/other")
    assert address(command=["a", "b"]) == address(command=["a", "b"], timeout="5s")
    assert address(command=["a", "b"]) != address(command=["a", "b"], folder="/srv")


def test_the_manuals_tools_settle_what_the_server_leaves_in_doubt(world):
    manual = (Path(__file__).parents[4] / "docs/mcp-servers.md").read_text()
    with McpFake() as shop:
        world.configure(shop.table() + re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
        world.grant("cancel_order")
        action = world.stage("cancel_order", order_id=shop.add_order("ord_1"))
        world.approve(action)
        shop.fault("execute", "pay_then_error")
        action = world.run(action)
        assert (action.state, "Something broke." in action.error["message"]) == ("unknown", True)
        assert world.run_when_due(action).state == "succeeded"
        assert shop.executions == 1
