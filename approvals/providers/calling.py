"""The one way out to a provider: never inside a transaction, and never without a bound."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import connection
from pydantic import ValidationError

from approvals.config.resolved import Config
from approvals.connectors.protocol import Call, Checked, Connector, Refused, Unavailable
from approvals.connectors.registry import connect
from approvals.policy.withholding import withheld_among
from approvals.providers.declared import Facts, completed
from approvals.providers.provider_health import noting_failure, watched
from approvals.providers.reading import Reader
from approvals.runtime.clock import database_now
from approvals.tools.amounts import pinned_money
from approvals.tools.definition import Tool
from approvals.tools.facts import MAX_FACTS_BYTES, known_in
from approvals.tools.ids import PAYMENT_FIELD, when_missing
from approvals.values.errors import Busy, Invalid, Refusal
from approvals.values.paths import value_at
from approvals.values.redaction import excerpt, redact_text, storable, storable_text

# Half of the API's threads, so that one slow provider leaves room for the others.
MAX_CALLS_IN_FLIGHT = 32
MAX_ID_LENGTH = 255

_in_flight: defaultdict[str, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(MAX_CALLS_IN_FLIGHT)
)


@contextmanager
def provider(config: Config, name: str) -> Iterator[Connector]:
    slots = _in_flight[name]
    if not slots.acquire(timeout=0.25):
        raise Busy(
            "provider_busy", f"{name} is answering slowly. Try again shortly.", retry_after=2
        )
    try:
        if not connection.in_atomic_block:
            # Back to the pool, which a slow provider would otherwise drain.
            connection.close()
        with watched(name):
            yield connect(config.connectors[name])
    finally:
        slots.release()


def connector_name(tool: Tool, arguments: dict[str, Any]) -> str:
    name = tool.route(arguments)
    if name is None:
        raise Invalid(
            when_missing(tool.target)[0],
            f"arguments.{tool.target}: must start with {' or '.join(sorted(tool.routes))}.",
        )
    return name


def source_name(tool: Tool, arguments: dict[str, Any]) -> str:
    """The connector of a read, which may have no target to tell it by."""
    if tool.target:
        return connector_name(tool, arguments)
    names = sorted(set(tool.routes.values()))
    if len(names) == 1:
        return names[0]
    if PAYMENT_FIELD in arguments and (name := tool.connector_for(arguments[PAYMENT_FIELD])):
        return name
    if arguments.get("source") in names:
        return str(arguments["source"])
    raise Invalid("source_needed", f"Say which system to ask: set source to {' or '.join(names)}.")


def reader(config: Config, scope: str | None = None, *, offered: Tool | None = None) -> Reader:
    """`offered` is a tool that the caller has just found not to be withheld."""
    return Reader(config, partial(_fetch, offered=offered), scope)


def _fetch(config: Config, tool: Tool, call: Call, *, offered: Tool | None) -> Any:
    if tool is not offered and withheld_among([tool]):
        raise Unavailable(f"{tool.name} has changed at its upstream, and is withheld.")
    with provider(config, source_name(tool, call.arguments)) as connector:
        return connector.read(call)


def no_such_target(tool: Tool, target: str) -> Refusal:
    """The same for what does not exist and for what is another customer's."""
    code, thing = when_missing(tool.target)
    which = f"{thing} {target!r}" if target else f"such {thing}"
    return Invalid(code, f"There is no {which}. Check the id.")


def checked(
    config: Config,
    tool: Tool,
    arguments: dict[str, Any],
    *,
    customer: str | None = None,
    recipient: str | None = None,
    thread: str = "",
    earlier: Facts | None = None,
) -> tuple[str, Checked]:
    """The facts about a write that is being asked for, or whose `earlier` ones are read again."""
    name = connector_name(tool, arguments)
    call = Call(
        tool.name, arguments, customer, recipient=recipient, operation=tool.operation, thread=thread
    )
    read_at = database_now() if tool.money and tool.money.available else None
    try:
        answer = check(config, name, tool, call, earlier)
    except Refused as refusal:
        if refusal.code == "not_found":
            raise no_such_target(tool, tool.target_in(arguments)) from None
        raise Invalid(excerpt(refusal.code, 64), provider_words(refusal)) from None
    except Unavailable as error:
        raise unavailable(name, error) from None
    if answer.done and earlier is None:
        message = "The provider's records show that this is already done. Do not ask for it again."
        raise Invalid("already_done", message)
    return name, replace(answer, read_at=read_at)


def connectors_view(config: Config, name: str, call: Call) -> Checked | None:
    with provider(config, name) as connector:
        return connector.check(call)


def check(config: Config, name: str, tool: Tool, call: Call, earlier: Facts | None) -> Checked:
    """The connector's facts and the tool's own: confined to the customer, bounded and storable."""
    given = connectors_view(config, name, call)
    answer = completed(given, tool, call, reader(config, call.customer), earlier)
    # So that Health also learns of a provider whose answers are of no use.
    with noting_failure(name):
        return _usable(answer, tool, call)


def _usable(answer: Checked, tool: Tool, call: Call) -> Checked:
    facts = storable(answer.facts)
    if len(json.dumps(known_in(facts))) > MAX_FACTS_BYTES:
        raise Unavailable(f"its facts are larger than {MAX_FACTS_BYTES // 1024} KB")
    target = answer.target or _target_among(facts, tool)
    if max(len(target), len(answer.customer or "")) > MAX_ID_LENGTH:
        raise Unavailable(f"it gave an id of more than {MAX_ID_LENGTH} characters")
    try:
        tool.hook.balance(facts)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise Unavailable(f"its facts lack a valid {field}") from None
    return Checked(
        target=storable_text(target),
        customer=storable_text(answer.customer) if answer.customer else None,
        facts=facts,
        pinned=storable(answer.pinned) | pinned_money(tool, call.arguments, facts),
        url=storable_text(answer.url) if answer.url.startswith(("https://", "http://")) else "",
        done=answer.done,
    )


def unavailable(name: str, error: Exception) -> Busy:
    return Busy(
        "provider_unavailable",
        f"No usable answer from {name}: {provider_words(error).rstrip('.')}. "
        "Nothing was changed. Try again shortly.",
        retry_after=5,
    )


def provider_words(words: object) -> str:
    return storable_text(redact_text(str(words)[:5000]))[:1000]


def _target_among(facts: dict[str, Any], tool: Tool) -> str:
    if not tool.target or tool.takes(tool.target):
        return ""
    found = value_at(facts, tool.target)
    if type(found) not in (str, int) or found == "":
        raise Unavailable(f"its facts lack {tool.target} as an id")
    return str(found)
