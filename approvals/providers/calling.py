"""The one way out to a provider: never inside a transaction, and never without a bound."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection
from pydantic import ValidationError

from approvals.config.resolved import Config
from approvals.connectors.protocol import Call, Checked, Connector, Refused, Unavailable
from approvals.connectors.registry import connect
from approvals.providers.provider_health import watched
from approvals.tools.amounts import pinned_money
from approvals.tools.definition import Tool
from approvals.values.errors import Busy, Invalid, Refusal
from approvals.values.paths import value_at
from approvals.values.redaction import excerpt, redact_text, storable, storable_text

# Half of the API's threads, so that one slow provider leaves room for the others.
MAX_CALLS_IN_FLIGHT = 32
MAX_FACTS_BYTES = 256 * 1024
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
            _missing_code(tool),
            f"arguments.{tool.target}: must start with {' or '.join(sorted(tool.routes))}.",
        )
    return name


def no_such_target(tool: Tool, target: str) -> Refusal:
    """The same for what does not exist and for what is another customer's."""
    thing = "payment" if tool.target == "transaction_id" else "record"
    return Invalid(_missing_code(tool), f"There is no {thing} {target!r}. Check the id.")


def checked(
    config: Config,
    tool: Tool,
    arguments: dict[str, Any],
    *,
    customer: str | None = None,
    recipient: str | None = None,
) -> tuple[str, Checked]:
    """The provider's facts about a write that is being asked for."""
    name = connector_name(tool, arguments)
    try:
        with provider(config, name) as connector:
            call = Call(
                tool.name, arguments, customer, recipient=recipient, operation=tool.operation
            )
            return name, check(connector, tool, call)
    except Refused as refusal:
        if refusal.code == "not_found":
            raise no_such_target(tool, tool.target_in(arguments)) from None
        raise Invalid(excerpt(refusal.code, 64), provider_words(refusal)) from None
    except Unavailable as error:
        raise unavailable(name, error) from None


def check(connector: Connector, tool: Tool, call: Call) -> Checked:
    """`Connector.check`, with its answer confined to the customer, bounded and made storable."""
    answer = connector.check(call) or Checked(tool.target_in(call.arguments), None, {})
    # A tool that needs a customer may also serve what belongs to nobody, like a public document.
    allowed = (call.customer, None) if tool.customer == "required" else (call.customer,)
    if call.customer is not None and (answer.customer or None) not in allowed:
        raise Refused("not_found", "No such record.")
    facts = storable(answer.facts)
    if len(json.dumps(facts)) > MAX_FACTS_BYTES:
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


def _missing_code(tool: Tool) -> str:
    return "unknown_payment" if tool.target == "transaction_id" else "unknown_target"
