from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from approvals.models.people import User
from approvals.models.trips import queue
from approvals.values.actors import Actor

# What people ask for in the console is staged through this built-in agent, so that rules, budgets
# and pauses can name it. It has no key, and no agent that an admin adds can have such a name.
CONSOLE = "@console"


class Agent(models.Model):
    # The name goes into action ids and the audit log, so it is never changed or given out again.
    name = models.TextField(primary_key=True)
    grants = ArrayField(models.TextField(), default=list)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="agents")
    # Its keys mint customer tokens and call no tool themselves.
    per_customer = models.BooleanField(default=False)
    # The ids of admins who gave someone else a permit to use it. They count as issuers of a key.
    opened_by = ArrayField(models.BigIntegerField(), default=list, db_default=[])
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    @property
    def actor(self) -> Actor:
        return Actor("agent", self.name)


class AgentKey(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    digest = models.TextField(unique=True)
    # The key's last characters, so that people can tell keys apart.
    hint = models.TextField()
    issued_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_seen_at = models.DateTimeField(null=True)


class Customer(models.Model):
    """A customer's id is kept for good. Their personal details live in erasable rows."""

    id = models.TextField(primary_key=True)
    erased_at = models.DateTimeField(null=True)

    @staticmethod
    def ensure(id: str) -> None:
        queue("INSERT INTO approvals_customer (id) VALUES ($1) ON CONFLICT DO NOTHING", id)


class CustomerToken(models.Model):
    digest = models.TextField(primary_key=True)
    key = models.ForeignKey(AgentKey, models.PROTECT, related_name="tokens")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="tokens")
    email = models.TextField(default="")
    # Every action that it stages gets these.
    thread = models.TextField(default="", db_default="")
    metadata = models.JSONField(default=dict, db_default={})
    # Null leaves the agent's grants as they are.
    tools = ArrayField(models.TextField(), null=True)
    expires_at = models.DateTimeField(db_index=True)
