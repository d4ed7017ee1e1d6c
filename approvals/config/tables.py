"""The configuration file's tables, as people write them."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    model_validator,
)
from pydantic_core import PydanticCustomError

from approvals.config.delivery_tables import NotificationSettings, WebhookSettings
from approvals.config.expressions import condition
from approvals.config.fact_tables import FactKeys
from approvals.config.money_table import MoneyTable
from approvals.config.review_tables import Editable, Formats, Guidance, Labels, Replaces
from approvals.config.team_tables import MAX_TEAMS_OF_A_RULE, QueueTable, Teams
from approvals.connectors.registry import kind_names, settings_model
from approvals.connectors.settings import ConnectorSettings
from approvals.tools.definition import CustomerScope
from approvals.tools.json_schema.finishing import parsed
from approvals.values.durations import Duration
from approvals.values.money import Money
from approvals.values.states import Effect


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _words(value: Any) -> Any:
    return [_word(item) for item in value] if isinstance(value, list) else [_word(value)]


def _minor_units(table: Any) -> dict[str, int]:
    if not isinstance(table, dict):
        raise ValueError('give an amount for each currency, like { USD = "500.00" }')
    amounts: dict[str, int] = {}
    for code, written in table.items():
        currency = code.strip().upper()
        if currency in amounts:
            raise ValueError(f"{currency} is listed twice: keep one")
        # A TOML float has lost its zeros: 150.000 would be read as 150.
        if isinstance(written, Decimal):
            written = format(written, "f")
        amounts[currency] = Money.parse(str(written), currency).amount
    return amounts


def _connector(table: Any) -> ConnectorSettings:
    kind = _word(table.get("kind")) if isinstance(table, dict) else None
    if kind not in kind_names():
        raise PydanticCustomError("unknown_kind", "unknown kind")
    return settings_model(kind).model_validate(table | {"kind": kind})


Amounts = Annotated[dict[str, int], BeforeValidator(_minor_units)]
Names = Annotated[tuple[str, ...], BeforeValidator(_words), Field(min_length=1)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=100)]
TableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,47}$")]
ToolName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,47}$")]
DecidingRole = Annotated[Literal["analyst", "senior"], BeforeValidator(_word)]
Confirmation = Literal["amount", "second_factor"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class ToolTable(_Table, FactKeys):
    """A built-in tool takes only a few of these keys. The rest declare a tool of one's own."""

    connector: Annotated[
        dict[str, str],
        BeforeValidator(lambda value: {"": value} if isinstance(value, str) else value),
        Field(min_length=1),
    ]
    # The upstream's own name for it, if that is not this tool's name.
    operation: Annotated[str, StringConstraints(min_length=1, strip_whitespace=False)] | None = None
    # By dotted path: arguments that agents cannot choose, and optional ones that they must give.
    fixed: dict[str, Any] = {}
    require: tuple[str, ...] = ()
    effect: Annotated[Effect, BeforeValidator(_word)] | None = None
    description: Annotated[str, StringConstraints(max_length=1000)] = ""
    arguments: Annotated[dict[str, Any], BeforeValidator(parsed)] | None = None
    result: Annotated[dict[str, Any], BeforeValidator(parsed)] | None = None
    target: str | None = None
    money: MoneyTable | None = None
    sensitive: tuple[str, ...] = ()
    customer: Annotated[CustomerScope, BeforeValidator(_word)] = "none"
    title: Annotated[str, StringConstraints(max_length=200)] = ""
    formats: Formats = {}
    labels: Labels = {}
    replaces: Replaces = {}
    editable: Editable = ()
    guidance: Guidance = ""
    calls_per_minute: Annotated[int, Field(ge=1, strict=True)] | None = None
    instructions: Guidance = ""


_MATCHING_KEYS = {"name", "tools", "agents", "over", "when"}


class Rule(_Table):
    name: Label

    tools: Names | None = None
    agents: Names | None = None
    over: Amounts | None = None
    when: Annotated[str, AfterValidator(condition)] | None = None

    deny: Annotated[str, StringConstraints(min_length=1, max_length=500)] | None = None
    warn: Annotated[str, StringConstraints(min_length=1, max_length=500)] | None = None
    approvals: Annotated[int, Field(ge=1, le=10, strict=True)] | None = None
    role: DecidingRole | None = None
    teams: Annotated[Teams, Field(max_length=MAX_TEAMS_OF_A_RULE)] = ()
    queue: Label | None = None
    expires_after: Duration | None = None
    escalate_after: Duration | None = None
    hold: Duration | None = None
    require_evidence: StrictBool = False
    confirm: Annotated[tuple[Confirmation, ...], BeforeValidator(_words)] = ()
    bulk: StrictBool | None = None
    separate_taker: StrictBool = False

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.model_fields_set - _MATCHING_KEYS:
            raise ValueError("the rule does nothing: add deny, approvals, role, queue or the like")
        return self

    @property
    def is_only_a_check(self) -> bool:
        fields = type(self).model_fields
        others = fields.keys() - _MATCHING_KEYS - {"warn"}
        return bool(self.warn) and all(getattr(self, key) == fields[key].default for key in others)


class Budget(_Table):
    name: Label
    tools: Names | None = None
    agents: Names | None = None
    per: Annotated[Literal["agent", "customer", "all"], BeforeValidator(_word)]
    window: Duration
    max: Amounts | None = None
    max_count: Annotated[int, Field(ge=0, strict=True)] | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.max is None and self.max_count is None:
            raise ValueError("the budget limits nothing: add max, max_count or both")
        return self


class RoleLimits(_Table):
    per_action: Amounts | None = None
    per_day: Amounts | None = None


class RateLimits(_Table):
    calls_per_minute: Annotated[int, Field(ge=1, strict=True)] = 6000


class Retention(_Table):
    personal: Duration | None = None


class ConfigFile(_Table):
    version: Literal[1]
    connectors: dict[TableName, Annotated[ConnectorSettings, PlainValidator(_connector)]] = {}
    tools: dict[ToolName, ToolTable] = {}
    rules: list[Rule] = []
    queues: dict[Label, QueueTable] = {}
    budgets: list[Budget] = []
    approver_limits: dict[DecidingRole, RoleLimits] = {}
    limits: RateLimits = RateLimits()
    retention: Retention = Retention()
    webhooks: dict[TableName, WebhookSettings] = {}
    notifications: dict[TableName, NotificationSettings] = {}
