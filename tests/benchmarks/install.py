"""A durable install of its own, and the processes that the benchmarks start on it."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx
import psycopg
from django.db import connection

from approvals.access.agents import create_agent
from approvals.access.people import add_person
from approvals.access.tokens import authenticate
from approvals.controls import configuration
from approvals.lifecycle.asking import staging
from approvals.lifecycle.deciding import approving
from approvals.runtime.wake import redis_client
from approvals.values.actors import SHELL
from console.stack import ports, schema
from console.stack.servers import Postgres, Redis
from tests.harness.commands import Running, eventually
from tests.harness.database import empty_tables

CONFIGURATION = """
version = 1
[connectors.office]
kind = "http"
base_url = "{provider}"
secret_env = "OFFICE_SECRET"
[tools.refund_payment]
connector = "office"
[limits]
calls_per_minute = 10000000
"""
SUMMARY = "Six jars arrived broken. The customer sent photos."


def refund_of(payment):
    arguments = {"transaction_id": payment, "amount": 2550, "currency": "USD"}
    return {
        "tool": "refund_payment",
        "arguments": arguments | {"reason": "requested_by_customer"},
        "case": {"summary": SUMMARY},
    }


class Install(ExitStack):
    def __init__(self, folder, logs, options):
        super().__init__()
        self.folder, self.logs, self.options = folder, logs, options
        self.numbers = count(1)

    def __enter__(self):
        super().__enter__()
        self.postgres, self.redis = Postgres(self.folder), Redis(self.folder)
        self.enter_context(self.postgres.in_use())
        self.enter_context(self.redis.in_use())
        self.callback(schema.disconnect)
        schema.prepare(upgrade=True)
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE bare (id bigserial PRIMARY KEY, body jsonb)")
        port = ports.reserve()
        self.provider = self.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300)
        )
        process = subprocess.Popen([sys.executable, "-m", "tests.benchmarks.provider", str(port)])
        self.callback(process.wait)
        self.callback(process.kill)
        eventually(self._provider_answers)
        return self

    def reset(self):
        empty_tables(None)
        redis_client().flushall()
        self.provider.get("/delay?0")
        self.arrivals(0)
        self.configure()
        self.person = add_person("analyst", roles=["analyst", "compliance"], password=None, by=None)
        _, self.key = create_agent("support-bot", grants=["refund_payment"], by=None)
        self.caller = authenticate(self.key)

    def configure(self, more=""):
        configuration.apply(CONFIGURATION.format(provider=self.provider.base_url) + more, by=SHELL)

    def new_database(self, name, template="template0"):
        """Gives its URL."""
        server = self.folder.database_url.removesuffix("postgres")
        with psycopg.connect(f"{server}template1", autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return server + name

    def arrivals(self, how_many):
        """Wait for that many writes at the provider, and give the time of each."""
        return self.provider.get(f"/arrivals?{how_many}").json()

    def request(self):
        """A new idempotency key, and the body of a refund of a new payment."""
        number = next(self.numbers)
        return f"key-{number}", refund_of(f"txn_{number}")

    def stage(self):
        key, body = self.request()
        return staging.stage(self.caller, idempotency_key=key, **body)[0]

    def approve(self, action):
        return approving.approve(action.id, by=self.person, digest=action.digest)

    def running(self, *arguments, greeting, **environment):
        log = self.logs / f"{next(self.numbers)}.log"
        return Running(*arguments, env={**os.environ, **environment}, log=log).wait_for(greeting)

    def worker(self, concurrency=4):
        options = ("--queue", "actions", "--concurrency", concurrency)
        return self.running("worker", *options, greeting="Serving")

    @contextmanager
    def web(self, **environment):
        """Gives its port."""
        port = ports.reserve()
        with self.running("web", "--port", port, greeting="Listening", **environment):
            httpx.get(f"http://127.0.0.1:{port}/readyz", timeout=60).raise_for_status()
            yield port

    def _provider_answers(self):
        try:
            return self.provider.get("/").is_success
        except httpx.ConnectError:
            return False
