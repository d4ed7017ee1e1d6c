import os
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

from approvals.access.tokens import authenticate
from approvals.config.active import active
from approvals.config.loading import ConfigError
from approvals.controls.configuration import was_replaced
from approvals.models import Event
from tests.harness.commands import run


def secondkey(*arguments):
    out, notes = StringIO(), StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=notes)
    return out.getvalue(), notes.getvalue()


@pytest.fixture
def file(world, tmp_path):
    def write(extra):
        path = tmp_path / "ops.toml"
        path.write_text(world.config_text(extra))
        return path

    return write


def test_applying_a_file_makes_one_audited_version(world, file):
    path = file("[limits]\ncalls_per_minute = 7")

    assert "is now in force, as version 2" in secondkey("config", "apply", path)[0]
    assert "was already in force" in secondkey("config", "apply", path)[0]

    assert secondkey("config", "show")[0].strip() == path.read_text().strip()
    assert [
        e.detail["version"] for e in Event.objects.filter(type="config.applied").order_by("id")
    ] == [1, 2]
    assert was_replaced(world.config_text()).number == 2
    assert was_replaced(path.read_text()) is None


def test_a_bad_file_leaves_the_active_version_in_force(file):
    with pytest.raises(ConfigError, match=r"ops\.toml: limits\.calls: unknown key"):
        secondkey("config", "apply", file("[limits]\ncalls = 7"))

    assert active().number == 1


def test_a_backtest_counts_what_would_have_gone_differently(world, file):
    world.configure('[[rules]]\nname = "Tags"\ntools = ["tag_transaction"]\napprovals = 1')
    payment = world.payment(100000)
    world.paid_refund(payment, 30000)
    world.paid_refund(payment, 25000)
    world.reject(world.refund(amount=1000, reason="fraudulent"))
    world.reject(world.stage("tag_transaction", transaction_id=payment, tag="wrong"))
    world.refund(amount=9000)
    world.pass_time(hours=25)
    world.refund(payment, 25001)
    events = Event.objects.count()

    report, _ = secondkey(
        *("config", "backtest"),
        file("""
[[rules]]
name = "Large"
over = { USD = "500" }
approvals = 2
[[rules]]
name = "Fraud"
when = "tool == 'refund_payment' && arguments.reason == 'fraudulent'"
deny = "No."
[[budgets]]
name = "Daily"
per = "all"
window = "24h"
max = { USD = "600" }
"""),
    )

    assert [line for line in report.splitlines() if "such as" not in line] == [
        "Past actions: 6 ($900.01)",
        "Would have been denied: 2 ($100.00)",
        "  1: rule “Fraud”",
        "  1: budget “Daily”",
        "Would have needed more approvers: 1 ($250.00)",
        "  1: rule “Large”",
        "Would have needed fewer approvers: 1",
        "Would have been applied unreviewed, though people rejected them: 1",
    ]
    assert Event.objects.count() == events


def test_adding_an_agent_prints_only_its_key(world):
    out, notes = secondkey(
        *("agent", "add", "bot", "--grant", "refund_payment", "--grant", "wire"),
        *("--owner", "Analyst"),
    )

    agent = authenticate(out.removesuffix("\n")).agent
    assert (agent.grants, agent.owner) == (["refund_payment", "wire"], world.analyst)
    assert "does not list wire" in notes


def test_an_agent_is_rotated_regranted_and_revoked(world):
    key, _ = secondkey("agent", "rotate", "support-bot", "--overlap", "0")
    secondkey("agent", "grants", "support-bot", "--grant", "tag_transaction")
    assert authenticate(key).agent.grants == ["tag_transaction"]

    secondkey("agent", "revoke", "support-bot")

    assert secondkey("agent", "list")[0].strip().endswith("revoked")


def test_a_configuration_can_come_through_a_pipe(world):
    reading, writing = os.pipe()
    os.write(writing, world.config_text("[limits]\ncalls_per_minute = 7").encode())
    os.close(writing)

    secondkey("config", "apply", f"/dev/fd/{reading}")

    os.close(reading)
    assert active().limits.calls_per_minute == 7


@pytest.mark.parametrize("page", ["README.md", "docs/configuration.md"])
def test_the_manuals_example_checks_on_a_machine_with_no_install(page, new_install, new_folder):
    text = (Path(__file__).parents[2] / page).read_text("utf-8")
    example = text.partition("```toml\n")[2].partition("```")[0]

    checked = run("config", "check", "/dev/stdin", env=new_install, input=example)

    assert "is valid" in checked.stdout, checked.stderr
    assert not new_folder.path.exists()
