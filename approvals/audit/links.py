"""What an event shows about the ids in it. `subjects` follows these links."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from approvals.config.active import active
from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.tools.ids import PART_FIELD, PAYMENT_FIELD
from approvals.values.redaction import is_storable

# The fact that is true of what any customer may have, such as a brochure.
PUBLIC_FIELD = "public"
MAX_LINKS_PER_EVENT = 50
MAX_ID_CHARACTERS = 255

# A name and its text, in JSON. Long arguments are kept cut short, which no parser reads.
_NAMED_TEXT = re.compile(r'"([^"\\]+)":\s*("(?:[^"\\]|\\.)*")')


class NewLink(NamedTuple):
    """The columns of a `Link`."""

    target: str
    alias: str = ""
    payment: str = ""
    customer: str = ""


def links_of_action(action: Action) -> list[NewLink]:
    payment = _id(action.facts.get(PAYMENT_FIELD))
    is_nobodys = action.facts.get(PUBLIC_FIELD) is True
    customer = "" if is_nobodys else action.customer_id or ""
    return [NewLink(action.target, action.alias, payment, customer)]


def links_of_call(
    tool_name: str, target: str, customer: str, personal: Mapping[str, Any]
) -> list[NewLink]:
    tool = active().tools.get(tool_name)
    arguments, result = personal.get("arguments"), personal.get("result")
    # Asking about an id shows nothing of whose it is: a token may ask about a stranger's payment.
    links = [NewLink(id) for id in _ids_asked_for(tool, arguments)]
    if tool and isinstance(result, dict):
        if tool.target:
            alias = _id(tool.target_in(arguments)) if isinstance(arguments, dict) else ""
            links.append(NewLink(target, alias, _id(result.get(PAYMENT_FIELD)), customer))
        links += _links_in_result(result, customer)
    return links


def worth_storing(links: Iterable[NewLink], event_target: str) -> list[NewLink]:
    """Without those that say nothing beyond the event's own target."""
    plain = (
        link._replace(
            alias="" if link.alias == link.target else link.alias,
            payment="" if link.payment == link.target else link.payment,
        )
        for link in links
        if link.target
    )
    news = [link for link in dict.fromkeys(plain) if link != NewLink(event_target)]
    # If some must go, those that say most stay.
    return sorted(news, key=lambda link: not any(link[1:]))[:MAX_LINKS_PER_EVENT]


def _ids_asked_for(tool: Tool | None, arguments: Any) -> Iterator[str]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    target, private = (tool.target, tool.sensitive | tool.erasable) if tool else (None, frozenset())
    for name, quoted in _NAMED_TEXT.findall(text):
        if (name in ("id", target) or name.endswith("_id")) and name not in private:
            try:
                yield _id(json.loads(quoted))
            except ValueError:
                continue


def _links_in_result(result: dict[str, Any], customer: str) -> Iterator[NewLink]:
    items = result.get("items")
    for row in (result, *(items if isinstance(items, list) else ())):
        if isinstance(row, dict) and (payment := _id(row.get(PAYMENT_FIELD))):
            yield NewLink(_id(row.get(PART_FIELD)) or payment, payment=payment, customer=customer)


def _id(value: object) -> str:
    text = str(value) if type(value) in (str, int) else ""
    # Redaction leaves marks like "[phone]", after which different ids look the same.
    is_id = len(text) <= MAX_ID_CHARACTERS and is_storable(text) and "[" not in text
    return text if is_id else ""
