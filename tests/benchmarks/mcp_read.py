"""One read of an upstream MCP server: directly, through Secondkey and through CTRLRun's gateway."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from statistics import median

from ctrlrun.postgres import PostgresStateStore

from approvals.access.agents import create_agent
from approvals.models import Event
from console.stack import ports
from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.load import exchange, message
from tests.benchmarks.mcp_servers.shop import get_order
from tests.harness.commands import eventually

ROUNDS, EACH_ROUND = 15, 20
REVISION = "2026-07-28"
_TABLES = """
[connectors.shop]
kind = "mcp"
url = "{url}"
[tools.get_order]
connector = "shop"
effect = "read"
target = "order_id"
owner = "result.customer"
"""
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": REVISION,
    "Mcp-Method": "tools/call",
    "Mcp-Name": "get_order",
}
_META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def measure(install):
    databases = [install.new_database(name) for name in ("gateway_shipped", "gateway_tuned")]
    with ExitStack() as stack:
        shop = stack.enter_context(_server("shop"))
        url = f"http://127.0.0.1:{shop}/mcp"
        install.configure(_TABLES.format(url=url))
        _, key = create_agent("reader", grants=["get_order"], by=None)
        servers = (
            install.web(),
            _server("ctrlrun_gateway", url, databases[0]),
            _server("ctrlrun_gateway", url, databases[1], "--tuned"),
        )
        gates = [stack.enter_context(server) for server in servers]
        runner = stack.enter_context(asyncio.Runner())
        timers = [stack.enter_context(_timer(runner, install, at, key)) for at in (shop, *gates)]
        direct, *through = in_turns(ROUNDS, *timers)
    calls = (ROUNDS + 1) * EACH_ROUND
    assert Event.objects.filter(type="call.read", tool="get_order").count() == calls
    events = [_events_for_each(database, calls) for database in databases]
    ours, shipped, tuned = (each - direct for each in through)
    yield f"An upstream MCP read, made directly: {direct:.1f} ms."
    what = "Time added to it, against CTRLRun's gateway"
    yield Ratio(f"{what} as shipped", ours, shipped, "ms", at_most=1.0)
    yield Ratio(f"{what} without two delays that it could avoid", ours, tuned, "ms", at_most=1.0)
    yield (
        f"For each read CTRLRun stores {events[0]} events and a receipt, without the result, and "
        "checks no key, rate limit or pin. Secondkey stores one event, with the result."
    )


def _events_for_each(database, calls):
    with closing(PostgresStateStore(database)) as store:
        receipts = store.receipts()
        assert len(receipts) == calls
        assert not any("honey" in str(record) for record in (*receipts, *store.events()))
        return len(store.events()) // calls


@contextmanager
def _timer(runner, install, port, key):
    """Gives a function for the median milliseconds of a round, all on one connection."""
    reader, writer = runner.run(asyncio.open_connection("127.0.0.1", port))

    async def read():
        number = next(install.numbers)
        arguments = {"order_id": f"ord_{number}"}
        params = {"name": "get_order", "arguments": arguments, "_meta": _META}
        body = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        request = message("POST", "/mcp", key, body, headers=_HEADERS)
        start = time.perf_counter()
        reply = await exchange(reader, writer, request, 200)
        taken = time.perf_counter() - start
        assert json.loads(reply)["result"].get("structuredContent") == get_order(**arguments), reply
        return taken * 1000

    async def one_round():
        return median([await read() for _ in range(EACH_ROUND)])

    with closing(writer):
        yield lambda: runner.run(one_round())


@contextmanager
def _server(name, *arguments):
    """Gives its port."""
    port = ports.reserve()
    command = [sys.executable, "-m", f"tests.benchmarks.mcp_servers.{name}", str(port), *arguments]

    def listens():
        assert process.poll() is None, f"{name} has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(listens)
            yield port
        finally:
            process.kill()
