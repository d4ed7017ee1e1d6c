from functools import cached_property
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from approvals.models.agents import CONSOLE, Agent, Customer
from approvals.models.controls import ConfigVersion
from approvals.models.people import User
from approvals.models.triggers import erasable_only, kept, update_of
from approvals.values.money import Money
from approvals.values.paths import joined
from approvals.values.states import DONE, MOVES, OPEN, UNSENT, Effect, State

_NEVER_CHANGED = [
    *("id", "agent_id", "scope", "key_digest", "customer_id", "owner_id", "staged_by_id"),
    *("config_id", "tool", "effect", "connector", "target", "public_arguments", "pinned", "digest"),
    *("amount", "currency", "exponent", "title", "fingerprint", "amends_id", "undo_of_id"),
    *("created_at", "incoming", "alias", "requested_by_id", "thread", "after_id", "batch_id"),
    *("edited", "editors"),
]


def on_target(*ids: str) -> Q:
    """Actions on one of these, by the provider's id or the one that the agent gave."""
    return Q(target__in=ids) | (Q(alias__in=ids) & ~Q(alias=""))


class Attention(models.TextChoices):
    """Why an action needs a person, beyond an ordinary decision."""

    UNKNOWN = "unknown", "Outcome unknown"
    FAILED = "failed", "Failed"
    STALLED = "stalled", "Stalled"
    REVERSED = "reversed", "The provider changed its answer"
    ESCALATED = "escalated", "Escalated"


class Action(models.Model):
    """One write that was asked for. Only `lifecycle.transitions` changes its state."""

    id = models.TextField(primary_key=True)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="actions", db_index=False)
    # The customer of the token that staged it; empty for a plain key.
    scope = models.TextField(default="")
    # Of agent, scope and idempotency key. Unlike the id, it outlives a change of the secret key.
    key_digest = models.TextField(unique=True)
    # Whose payment it is, by the provider's word.
    customer = models.ForeignKey(
        Customer, models.PROTECT, null=True, related_name="actions", db_index=False
    )
    # The agent's owner at the time.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # The person who asked for it, and so cannot approve it. An amendment keeps them.
    requested_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The person behind an amendment or an undo.
    staged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    config = models.ForeignKey(ConfigVersion, models.PROTECT, related_name="+", db_index=False)
    amends = models.OneToOneField("self", models.PROTECT, null=True, related_name="superseded_by")
    # The paths of its tool's `editable` that `staged_by` changed. Empty for a lowered amount.
    edited = ArrayField(models.TextField(), default=list, db_default=[])
    # Everyone who edited the request on its way to this action, and so cannot approve it.
    editors = ArrayField(models.BigIntegerField(), default=list, db_default=[])
    undo_of = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="undos", db_index=False
    )
    created_at = models.DateTimeField()

    # The application's name for the conversation. It may name a person, so erasure clears it.
    thread = models.TextField(default="", db_default="")
    # It is sent only once that action, or what a reviewer put in its place, has succeeded.
    after = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    # For scheduling only: the open action that it waits for, and whether any waits for this one.
    waits_for = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="followers", db_index=False
    )
    is_followed = models.BooleanField(default=False, db_default=False)

    # The batch that staged it, or that staged what it replaces.
    batch = models.ForeignKey(
        "Batch", models.PROTECT, null=True, related_name="actions", db_index=False
    )
    # It is decided with its batch, and is not in the queue. Once set apart, it stays so.
    with_batch = models.BooleanField(default=False, db_default=False)
    # Its batch's total in its currency, which thresholds and limits see beside its own amount.
    # Null until the batch is checked, and for a row that was set apart before that.
    batch_total = models.BigIntegerField(null=True)
    # It is approved, and its batch has not yet handed it to the workers.
    in_line = models.BooleanField(default=False, db_default=False)

    # The payload. Its sensitive arguments and recipient are in `ActionPersonal`.
    tool = models.TextField()
    effect = models.TextField()
    connector = models.TextField()
    target = models.TextField()
    # The id that the agent gave, if the provider's own for the same thing is another.
    alias = models.TextField(default="")
    public_arguments = models.JSONField()
    pinned = models.JSONField(default=dict)
    digest = models.TextField()
    amount = models.BigIntegerField(null=True)
    currency = models.TextField(default="")
    exponent = models.SmallIntegerField(null=True)
    # The amount comes in, like a fee, and is not paid out.
    incoming = models.BooleanField(default=False, db_default=False)
    title = models.TextField()
    # Equal for actions that would do the same thing.
    fingerprint = models.TextField()

    state = models.TextField()
    updated_at = models.DateTimeField()
    # The provider's facts: at staging, and as last read.
    staged_facts = models.JSONField(default=dict)
    facts = models.JSONField(default=dict)
    facts_at = models.DateTimeField()
    provider_url = models.TextField(default="")
    # As `policy.warnings` makes them. From the last approval on, they stay as its giver saw them.
    warnings = models.JSONField(default=list)
    # As `policy.checks` makes them, and they stand still with the warnings.
    checks = models.JSONField(default=list, db_default=[])

    # What policy asks of it. These only ever get stricter.
    # [{name, version, error?}]
    rules = models.JSONField(default=list)
    approvals_needed = models.SmallIntegerField()
    required_roles = ArrayField(models.TextField(), default=list)
    # One approver from each. `approvals_needed` is never less than their number.
    required_teams = ArrayField(models.TextField(), default=list, db_default=[])
    # "amount" and "second_factor"
    confirm = ArrayField(models.TextField(), default=list)
    bulk = models.BooleanField(default=False)
    queue = models.TextField(default="")
    hold = models.DurationField(null=True)
    expires_at = models.DateTimeField()
    escalate_at = models.DateTimeField(null=True)

    assignee = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    assigned_until = models.DateTimeField(null=True)
    # The last approval or the rejection.
    decided_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    decided_at = models.DateTimeField(null=True)
    reason_code = models.TextField(default="")

    # The end of its cancel window.
    run_after = models.DateTimeField(null=True)
    # When the server next acts: a send, a look-up, or the end of a worker's lease.
    due_at = models.DateTimeField(null=True)
    paused_at = models.DateTimeField(null=True)
    # How far pauses and its cancel window have pushed its deadlines back.
    stretched_by = models.DurationField(null=True)
    attempt_count = models.IntegerField(default=0)
    # The start of the first attempt that may have reached the provider.
    first_sent_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    attention = models.TextField(choices=Attention.choices, default="")

    reference = models.TextField(default="")
    result = models.JSONField(null=True)
    # {code, message}: why it failed, was cancelled, is unknown or is being held up.
    error = models.JSONField(null=True)
    # {tool, arguments, expect}, if the provider said how to take it back.
    undo = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="irreversible_needs_a_person",
                condition=Q(effect=Effect.REVERSIBLE.value) | Q(approvals_needed__gte=1),
            ),
            models.CheckConstraint(name="amount_is_not_negative", condition=Q(amount__gte=0)),
        ]
        indexes = [
            models.Index(fields=["created_at", "id"], name="action_by_time"),
            models.Index(fields=["state", "created_at", "id"], name="action_by_state"),
            models.Index(fields=["agent", "created_at", "id"], name="action_by_agent"),
            models.Index(fields=["customer", "created_at", "id"], name="action_by_customer"),
            models.Index(
                fields=["requested_by", "created_at", "id"],
                name="action_by_requester",
                condition=Q(requested_by__isnull=False),
            ),
            models.Index(fields=["tool", "created_at", "id"], name="action_by_tool"),
            models.Index(
                fields=["queue", "created_at", "id"], name="action_by_queue", condition=~Q(queue="")
            ),
            models.Index(
                fields=["thread", "created_at", "id"],
                name="action_by_thread",
                condition=~Q(thread=""),
            ),
            models.Index(
                fields=["waits_for"],
                name="action_following",
                condition=Q(waits_for__isnull=False, state__in=[state.value for state in UNSENT]),
            ),
            models.Index(
                fields=["batch", "state", "created_at"],
                name="action_by_batch",
                condition=Q(batch__isnull=False),
            ),
            models.Index(
                fields=["batch", "created_at"],
                name="action_in_line",
                condition=Q(in_line=True, state=State.APPROVED.value),
            ),
            models.Index(
                fields=["batch", "created_at"],
                name="action_awaiting_total",
                condition=Q(
                    with_batch=True, batch_total=None, state__in=[state.value for state in UNSENT]
                ),
            ),
            models.Index(
                fields=["created_at", "id"],
                name="action_uncaught",
                condition=Q(state=State.REJECTED.value)
                & ~Q(checks__contains=[{"result": "failed"}]),
            ),
            models.Index(
                fields=["undo_of"], name="action_undoing", condition=Q(undo_of__isnull=False)
            ),
            models.Index(fields=["amount", "created_at"], name="action_by_amount"),
            models.Index(fields=["target", "fingerprint"], name="action_by_target"),
            models.Index(fields=["alias"], name="action_by_alias", condition=~Q(alias="")),
            models.Index(
                fields=["reference"], name="action_by_reference", condition=~Q(reference="")
            ),
            models.Index(
                fields=["finished_at", "id"],
                name="action_by_finish",
                condition=Q(finished_at__isnull=False),
            ),
            models.Index(fields=["due_at"], name="action_due", condition=Q(due_at__isnull=False)),
            models.Index(
                fields=["expires_at"],
                name="action_expiring",
                condition=Q(state__in=[state.value for state in UNSENT]),
            ),
            models.Index(
                fields=["escalate_at"],
                name="action_escalating",
                condition=Q(escalate_at__isnull=False),
            ),
            models.Index(
                fields=["created_at", "id"], name="action_attention", condition=~Q(attention="")
            ),
        ]
        triggers = [
            *kept(),
            # PostgreSQL compiles a trigger's condition for each statement that could fire it.
            pgtrigger.ReadOnly(
                name="payload_is_fixed", operation=update_of(*_NEVER_CHANGED), fields=_NEVER_CHANGED
            ),
            pgtrigger.FSM(
                name="lawful_moves",
                field="state",
                transitions=[(old.value, new.value) for old in MOVES for new in sorted(MOVES[old])],
            ),
            pgtrigger.Trigger(
                name="runs_only_with_approvals",
                when=pgtrigger.Before,
                operation=update_of("state"),
                condition=pgtrigger.Q(old__state="approved", new__state="executing"),
                func="""
                    IF NEW.approvals_needed > (
                        SELECT count(*) FROM approvals_approval
                        WHERE action_id = NEW.id AND digest = NEW.digest AND voided_at IS NULL
                    ) THEN
                        RAISE EXCEPTION 'action % lacks its approvals', NEW.id;
                    END IF;
                    RETURN NEW;
                """,
            ),
            # In the database, so that the feed costs a write no round trip.
            pgtrigger.Trigger(
                name="changes_are_fed",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | update_of("state"),
                func="""
                    IF OLD.state IS DISTINCT FROM NEW.state THEN
                        INSERT INTO approvals_change
                            (action_id, agent, scope, previous_state, state, at)
                        VALUES (
                            NEW.id, NEW.agent_id, NEW.scope,
                            coalesce(OLD.state, ''), NEW.state, NEW.updated_at
                        );
                    END IF;
                    RETURN NULL;
                """,
            ),
        ]

    @property
    def money(self) -> Money | None:
        if self.amount is None or self.exponent is None:
            return None
        return Money(self.amount, self.currency, self.exponent)

    @property
    def asker(self) -> str:
        """The name of whoever asked for it in the console. Empty if an agent did."""
        return str(self.requested_by) if self.agent_id == CONSOLE and self.requested_by else ""

    @property
    def done(self) -> bool:
        return self.state in DONE

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def irreversible(self) -> bool:
        return self.effect == Effect.IRREVERSIBLE

    @cached_property
    def personal_part(self) -> "ActionPersonal | None":
        """None once the customer is erased. For lists, use `select_related("personal")`."""
        return getattr(self, "personal", None)

    @property
    def arguments(self) -> dict[str, Any]:
        personal = self.personal_part
        return dict(joined(self.public_arguments, personal and personal.arguments))

    @property
    def case(self) -> dict[str, Any]:
        """{summary, evidence, claims}, or empty if there was none or it is erased."""
        return self.personal_part.case if self.personal_part else {}

    @property
    def metadata(self) -> dict[str, str]:
        return self.personal_part.metadata if self.personal_part else {}

    @property
    def recipient(self) -> str:
        return self.personal_part.recipient if self.personal_part else ""

    @property
    def is_in_doubt(self) -> bool:
        """Unknown, or accepted by a provider that now has no trace of it."""
        lost = self.state == State.SUBMITTED and self.attention == Attention.UNKNOWN
        return lost or self.state == State.UNKNOWN

    def is_in(self, *states: State) -> bool:
        return self.state in states


class ActionPersonal(models.Model):
    action = models.OneToOneField(Action, models.PROTECT, primary_key=True, related_name="personal")
    # Without it, the action's digest says nothing about what was erased.
    salt = models.TextField()
    arguments = models.JSONField(default=dict)
    recipient = models.TextField(default="")
    case = models.JSONField(default=dict)
    metadata = models.JSONField(default=dict, db_default={})
    # Null if the first release stored the action, and kept its key only in the log.
    idempotency_key = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [models.Index(fields=["idempotency_key"], name="action_by_key")]
        triggers = erasable_only()
