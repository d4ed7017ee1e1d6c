"""A stored configuration is a finished value: reading it back checks nothing."""

import json

import pytest

from approvals.config import expressions, format_1, loading, tables
from approvals.config.active import parsed
from approvals.config.loading import ConfigError, load
from approvals.config.stored import from_stored, to_stored

# Every key that format 1 had, written as loosely as it allowed.
FORMAT_1 = """
version = 1

[connectors.office]
kind = " HTTP "
base_url = "https://office.example.com/hooks/"
secret_env = "OFFICE_SECRET"
timeout = "1m 30s"
idempotency_window = "7 days"
sends_per_second = 5

[connectors.stripe]
kind = "stripe"
api_key_env = "STRIPE_API_KEY"
webhook_secret_env = "STRIPE_WEBHOOK_SECRET"

[connectors.documents]
kind = "documents"
folder = "/srv/documents"
smtp_url_env = "SMTP_URL"
sender = "Sample Shop <shop@example.com>"

[tools.refund_payment]
connector = { txn_ = "office", ch_ = " stripe" }

[tools.send_document]
connector = "documents"

[tools.issue_credit]
connector = "office"
effect = "Irreversible"
description = " Credit one account. "
target = "account"
money = { amount = "cents" }
sensitive = ["note"]
customer = "Optional"
title = "Credit {money} to {account}"
[tools.issue_credit.arguments]
type = "object"
required = ["account", "cents", "currency"]
properties.account = { type = "string", nullable = true }
properties.cents.type = "integer"
properties.currency.type = "string"
properties.note.type = "string"
properties.share = { type = "number", maximum = 0.5 }

[tools.get_account]
connector = "office"
effect = "read"
arguments = { type = "object" }
result = { type = "object", properties.name.type = "string" }

[[rules]]
name = " Large "
tools = "Refund_Payment"
agents = ["Support-Bot"]
over = { usd = 150.00, JPY = "75,000", KWD = "1.250,000" }
when = "arguments.reason != 'duplicate'"
approvals = 2
role = "Senior"
queue = "Large"
expires_after = "3d"
escalate_after = "4h"
hold = "10m"
require_evidence = true
confirm = "Amount"
bulk = false

[[rules]]
name = "Never"
tools = ["issue_credit"]
deny = "Ask finance."

[[budgets]]
name = "Daily"
per = "Agent"
window = "24h"
max = { USD = 1000 }
max_count = 50

[approver_limits.Analyst]
per_action = { USD = "500" }
per_day = { USD = "5,000.00" }

[limits]
calls_per_minute = 100

[webhooks.app]
url = "https://App.example.com"
secret_env = "APP_SECRET"
events = ["action.succeeded", "Failed"]
tools = "refund_payment"
timeout = "5s"
give_up_after = "2d"

[notifications.ops]
url_env = "OPS_URL"
queues = "Large"
digest_every = "15m"
"""


def comparable(config):
    return json.loads(to_stored(config))


def test_a_configuration_is_read_back_as_it_was_loaded():
    config = load(FORMAT_1)
    back = from_stored(comparable(config), 0)

    assert comparable(back) == comparable(config)
    assert (back.connectors, list(back.rules)) == (config.connectors, config.rules)
    assert (list(back.budgets), back.webhooks) == (config.budgets, config.webhooks)
    assert back.tools["refund_payment"].reserves
    assert back.tools["issue_credit"].money == config.tools["issue_credit"].money


def test_the_text_that_format_1_stored_means_what_it_means_today():
    assert comparable(from_stored(format_1.finished(FORMAT_1), 0)) == comparable(load(FORMAT_1))


@pytest.fixture
def stricter_release(monkeypatch):
    def refuse(*_, **__):
        raise ConfigError("secondkey.toml", [("", "a later release refuses it")])

    def install():
        monkeypatch.setattr(tables.ConfigFile, "model_validate", refuse)
        monkeypatch.setattr(expressions, "condition", refuse)
        monkeypatch.setattr(loading, "tool_problems", refuse)
        parsed.cache_clear()

    return install


def test_a_stricter_release_still_runs_what_is_in_force(world, stricter_release):
    rule = '[[rules]]\nname = "Two"\nwhen = "total > 0"\napprovals = 2'
    world.configure(rule)
    stricter_release()

    assert world.refund().approvals_needed == 2
    with pytest.raises(ConfigError):
        world.configure()
