"""A form for a tool's arguments, with inputs that fit their schema.

Put `{% include "inputs/form.html" with inputs=... %}` inside a <form>, and link inputs.css.
Adding or removing a row posts the form too: `is_valid` is then false, and nothing is in error.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from approvals.config.resolved import Config
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.tools.editable import EVERYTHING, Reach
from approvals.values.errors import Invalid
from console.views.inputs.building import Builder
from console.views.inputs.nodes import Input, Node, Rows
from console.views.review.values import Reader

# The schema's problems are worded for a model. These few are not what one says to a person.
_FOR_PEOPLE = {
    "is required": "Fill this in",
    "must be of type integer": "Must be a whole number",
    "must be of type number": "Must be a number",
}


class ArgumentsForm:
    def __init__(
        self,
        tool: Tool,
        config: Config,
        posted: Mapping[str, Any] | None = None,
        *,
        given: Mapping[str, Any] | None = None,
        reach: Reach = EVERYTHING,
        currency: str = "",
    ) -> None:
        """`currency` is for amounts whose currency the arguments do not name."""
        self.tool = tool
        self.is_posted = posted is not None
        self.is_reshaping = bool(posted and posted.get("reshape"))
        reader = Reader.of(config, tool.name, currency, {}).for_arguments
        self.root = Builder(tool, reader, posted or {}).build(given or {}, reach)

    @property
    def arguments(self) -> dict[str, Any]:
        """As typed. Whatever was not touched, or is out of reach, is exactly as it was given."""
        return dict(self.root.value)

    @property
    def has_errors(self) -> bool:
        return any(node.errors for node in self.root.walk())

    def is_valid(self) -> bool:
        """Puts each problem beside its input."""
        if not self.is_posted or self.is_reshaping:
            return False
        try:
            normalise(self.tool, self.arguments)
        except Invalid as error:
            self.add_errors(error)
        self._focus_on_first_error()
        return not self.has_errors

    def add_errors(self, error: Invalid) -> None:
        """Each at the input that it names, or else at the nearest thing around that."""
        nodes = dict(_by_path(self.root, "arguments"))
        unread = {node for node in nodes.values() if node.errors}
        for problem in error.extra.get("errors") or [{"field": "", "message": str(error)}]:
            path, message = problem["field"], problem["message"]
            around = [known for known in nodes if f"{path}.".startswith(f"{known}.")]
            nearest = max(around, key=len, default="arguments")
            node, rest = nodes[nearest], path.removeprefix(nearest).lstrip(".")
            if node not in unread:
                node.errors.append(_sentence(node, rest, message))
        self._focus_on_first_error()

    def _focus_on_first_error(self) -> None:
        first = next((one for one in self.root.walk() if one.errors), self.root)
        first.has_focus = True


def _by_path(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    """By where each value ends up, now that rows have come and gone."""
    yield path, node
    if isinstance(node, Rows):
        for position, row in enumerate(node.filled_rows):
            yield from _by_path(row, f"{path}.{position}")
    else:
        for child in node.children:
            yield from _by_path(child, f"{path}.{child.step}")


def _sentence(node: Node, rest: str, message: str) -> str:
    if rest:
        return f"{rest} {message}."
    if isinstance(node, Input) and node.control.is_money and "minor units" in message:
        return "Fill this in." if node.is_blank else "That amount is too small."
    return f"{_FOR_PEOPLE.get(message) or message[:1].upper() + message[1:].rstrip('.')}."
