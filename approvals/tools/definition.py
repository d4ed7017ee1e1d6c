import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, Literal

from approvals.connectors.protocol import Operation
from approvals.tools.facts import Fact, Follow
from approvals.tools.fixed import Fixed
from approvals.tools.formats import Format, Replaced
from approvals.tools.hooks import Hook
from approvals.tools.json_schema.places import place_of
from approvals.tools.json_schema.validation import Validator
from approvals.tools.money_fields import MoneyFields
from approvals.values.money import Money
from approvals.values.paths import Step, follow, replaced, split, value_at
from approvals.values.states import Effect

PLACEHOLDER = re.compile(r"\{(\w+(?:\.\w+)*)\}")

# required: only tokens see the tool. optional: keys and tokens do. none: only plain keys do.
CustomerScope = Literal["required", "optional", "none"]


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    effect: Effect
    description: str
    # JSON Schemas of draft 2020-12, with no `$ref` but where an upstream's is cut for the menu.
    # A read returns only what `result` declares.
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None
    # The dotted path of the argument, or else the fact, that names what is touched.
    # Its prefix picks the connector.
    target: str | None = None
    money: MoneyFields | None = None
    # Arguments, facts and result fields that are personal: erasable, and redacted on the way out.
    sensitive: frozenset[str] = frozenset()
    # Arguments that may name a person, yet that everyone may read. The log keeps them erasable.
    erasable: frozenset[str] = frozenset()
    customer: CustomerScope = "none"
    # Sentences with {placeholders} for `money` and arguments. `consequence` may also use facts.
    title: str = ""
    consequence: str = ""
    # How people read an argument, fact or result field, by its dotted path. The rest is plain text.
    formats: Mapping[str, Format] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    # By the dotted path of an argument.
    replaces: Mapping[str, Replaced] = field(default_factory=dict)
    # The dotted paths of the arguments that a reviewer may change.
    editable: tuple[str, ...] = ()
    # The team's own words for whoever reviews it.
    guidance: str = ""
    # And for whoever carries it out by hand.
    instructions: str = ""
    # In the order that they are read, after the connector's own.
    facts: Mapping[str, Fact] = field(default_factory=dict)
    # CEL: whose the target is, whether the write is in effect, and what its reply means.
    owner: str = ""
    done_when: str = ""
    failed_when: str = ""
    submitted_when: str = ""
    not_found_when: str = ""
    reference: str = ""
    follow: Follow | None = None
    # The most of a read's result that an agent gets, if not the default.
    max_result_bytes: int | None = None
    # By each agent, beside the limit on all its calls.
    calls_per_minute: int | None = None
    # Arguments to try it with, for a newcomer.
    example: Mapping[str, Any] = field(default_factory=dict)
    hook: Hook = field(default_factory=Hook)
    # What the upstream said of it when the configuration was applied, if its kind describes any.
    operation: Operation | None = None
    # The version of the configuration that first accepted this definition of it.
    pinned_in: int = 0
    has_upstream_schema: bool = False
    fixed: tuple[Fixed, ...] = ()
    # Id prefix to connector name; the empty prefix takes every id.
    routes: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def is_write(self) -> bool:
        return self.effect != Effect.READ

    @property
    def reserves(self) -> bool:
        """Whether an open action holds its amount against its target."""
        return self.hook.reserves or bool(self.money and self.money.available)

    @property
    def amount_is_argument(self) -> bool:
        return bool(self.money and self.takes(self.money.amount))

    @cached_property
    def sensitive_in_results(self) -> frozenset[str]:
        """A reply tends to echo an argument such as `body.note` without the `body`."""
        nested = (path for path in self.sensitive if self.takes(path))
        return self.sensitive | {path.partition(".")[2] or path for path in nested}

    @cached_property
    def validator(self) -> Validator:
        # An upstream applies its own defaults. Sent by us, one could overwrite a stored value.
        return Validator(self.arguments, fills_defaults=not self.has_upstream_schema)

    def steps_to(self, path: str) -> list[Step]:
        return list(self._place_of(path)[0])

    def schemas_at(self, path: str) -> list[Any]:
        return list(self._place_of(path)[1])

    @cached_property
    def _place_of(self) -> Callable[[str], tuple[list[Step], list[Any]]]:
        return lru_cache(maxsize=256)(partial(place_of, self.arguments))

    def takes(self, path: str) -> bool:
        """Whether a path leads into the arguments. Any other leads into the facts."""
        declared = self.arguments.get("properties", {})
        return path in declared or self.steps_to(path)[0] in declared

    def argument(self, arguments: Mapping[str, Any], path: str) -> Any:
        return follow(arguments, self.steps_to(path)) if self.takes(path) else None

    def with_argument(self, arguments: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
        return dict(replaced(arguments, self.steps_to(path), value))

    def target_in(self, arguments: Mapping[str, Any]) -> str:
        """Empty if the arguments name none."""
        given = self.argument(arguments, self.target) if self.target else None
        return str(given) if type(given) in (str, int) else ""

    def connector_for(self, target: str) -> str | None:
        prefixes = [prefix for prefix in self.routes if target.startswith(prefix)]
        return self.routes[max(prefixes, key=len)] if prefixes else None

    def route(self, arguments: Mapping[str, Any]) -> str | None:
        return self.connector_for(self.target_in(arguments))

    def title_for(self, arguments: Mapping[str, Any], money: Money | None) -> str:
        """The write in words, with nothing personal, since titles go into notifications."""
        public, _ = split(arguments, self.sensitive)
        target = self.target_in(public)
        plain = " ".join(
            filter(None, [self.label, f"of {money}" if money else None, target and f"for {target}"])
        )
        return _fill(self.title, {**public, "money": money}) or plain

    def consequence_for(
        self, arguments: Mapping[str, Any], facts: Mapping[str, Any], money: Money | None
    ) -> str:
        """What the approve button says."""
        values = {**facts, **arguments, "money": money}
        return _fill(self.consequence, values) or self.title_for(arguments, money)


def _fill(sentence: str, values: Mapping[str, Any]) -> str:
    """The sentence with its values, or nothing if one is missing."""
    if any(value_at(values, name) in (None, "") for name in PLACEHOLDER.findall(sentence)):
        return ""
    return PLACEHOLDER.sub(lambda found: str(value_at(values, found[1]))[:120], sentence)
