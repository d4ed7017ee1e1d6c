"""The run's only use of Secondkey's insides: to set it up, to wait for it, and to read its log."""

import json
from collections import Counter
from datetime import timedelta

from django.db.models import Count, Max, Q
from django.db.models.functions import Now

from approvals.access.agents import create_agent
from approvals.access.people import add_person
from approvals.audit.live import verify_log
from approvals.config.loading import ConfigError
from approvals.controls import configuration
from approvals.models import Action, Attempt, Event
from approvals.models.events import Unsealed
from approvals.values.actors import SHELL
from approvals.values.states import OPEN
from console.stack import schema
from tests.factories import PASSWORD
from tests.faults.plan import PROVIDERS, REVIEWERS, TWO_APPROVALS_OVER
from tests.faults.providers import TIMEOUT, WINDOW
from tests.faults.upstreams import UPSTREAMS
from tests.harness.commands import eventually

CONFIGURATION = """
version = 1

[connectors.stripe]
kind = "stripe"
base_url = "{stripe}"
api_key_env = "STRIPE_API_KEY"
timeout = "{timeout}s"

[connectors.office]
kind = "http"
base_url = "{office}"
secret_env = "OFFICE_SECRET"
timeout = "{timeout}s"
idempotency_window = "{window}s"

[connectors.keyless]
kind = "http"
base_url = "{keyless}"
secret_env = "OFFICE_SECRET"
timeout = "{timeout}s"

[tools.refund_payment]
connector = {{ {routes} }}

[[rules]]
name = "Large refunds"
over = {{ USD = "{threshold}" }}
approvals = 2

[limits]
calls_per_minute = 1000000
"""


def set_up(providers):
    """Gives the agent's key."""
    schema.prepare(upgrade=True)
    routed = {name: prefix for name, prefix in PROVIDERS.items() if name not in UPSTREAMS}
    text = CONFIGURATION.format(
        **{name: provider.url for name, provider in providers.items()},
        timeout=TIMEOUT,
        window=WINDOW,
        routes=", ".join(f'{prefix} = "{name}"' for name, prefix in routed.items()),
        threshold=f"{TWO_APPROVALS_OVER / 100:.2f}",
    )
    text += "".join(providers[name].configuration() for name in UPSTREAMS)
    _apply(text)
    for name in REVIEWERS:
        add_person(name, roles=["analyst"], password=PASSWORD, by=None)
    grants = ["refund_payment", *(upstream.tool for upstream in UPSTREAMS.values())]
    _, key = create_agent("support-bot", grants=grants, by=None)
    # Its connections would not outlive the first restart of PostgreSQL.
    schema.disconnect()
    return key


def _apply(text, tries=3):
    """On a busy machine, the first listing of the MCP server's tools outlasts the short timeout."""
    try:
        configuration.apply(text, by=SHELL, file_name="secondkey.toml")
    except ConfigError:
        if tries == 1:
            raise
        _apply(text, tries - 1)


def open_actions():
    """`is_fresh` if it went out too lately to have been looked up, and `is_behind` an open one."""
    actions = Action.objects.filter(state__in=OPEN).annotate(
        is_fresh=Q(first_sent_at__gt=Now() - timedelta(seconds=TIMEOUT + 4)),
        is_behind=Q(waits_for__state__in=OPEN),
    )
    return list(actions.values_list("id", "state", "batch", "is_fresh", "is_behind", named=True))


def log_problem():
    """The run seals nothing itself: that is for the schedulers to have done."""
    last = Event.objects.aggregate(last=Max("id"))["last"]
    try:
        eventually(lambda: not Unsealed.objects.filter(event_id__lte=last).exists())
    except AssertionError:
        return "Events are left unsealed."
    verdict = verify_log()
    return None if verdict.intact else verdict.problem


def events():
    return set(Event.objects.exclude(action_id="").values_list("action_id", "type", "actor"))


def recoveries():
    """How often each way of recovering was needed. A run that needs none proves nothing."""
    types = ("action.released", "action.unknown", "action.submitted", "action.succeeded")
    seen = Counter()
    for type, canonical in Event.objects.filter(type__in=types).values_list("type", "canonical"):
        detail = json.loads(canonical)["detail"]
        seen["leases that lapsed"] += detail.get("code") == "lease_lapsed"
        seen["attempts that surely sent nothing"] += type == "action.released"
        seen["actions that became unknown"] += type == "action.unknown" and not detail["repeat"]
        seen["outcomes learnt by a look-up"] += detail.get("source") == "lookup"
    sent = Attempt.objects.exclude(sent_at=None).exclude(outcome=Attempt.Outcome.NOT_SENT)
    return {
        **seen,
        "actions sent again": sent.values("action").annotate(n=Count("*")).filter(n__gt=1).count(),
        "answers after a lost lease": Event.objects.filter(type="action.late_answer").count(),
        "events in the log": Event.objects.count(),
    }
