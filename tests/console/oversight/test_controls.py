from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from approvals.config.tables import Rule
from approvals.controls import pauses
from approvals.models import Event, Pause
from approvals.values.actors import SHELL
from console.views.controls.rules import effects, matches

CONTROLS = """
[[budgets]]
name = "Daily refunds"
tools = ["refund_payment"]
per = "agent"
window = "24h"
max = { USD = "100.00", JPY = "10000" }
max_count = 20

[[budgets]]
name = "One customer"
per = "customer"
window = "30d"
max = { USD = "500.00", JPY = "75000" }

[approver_limits.analyst]
per_action = { USD = "60.00" }
per_day = { USD = "200.00" }

[[rules]]
name = "Large refunds"
tools = ["refund_payment"]
over = { USD = "500.00", JPY = "75000" }
approvals = 2
queue = "risk"

[[rules]]
name = "No fraud refunds by agents"
when = "tool == 'refund_payment' && arguments.reason == 'fraudulent'"
deny = "Hand suspected fraud to the risk team."
"""


def pause(client, what, reason="Refunds look doubled."):
    return client.post("/controls/pause/", {"what": what, "reason": reason}, follow=True)


def command(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


@pytest.mark.parametrize("what", ["all", "agent:support-bot", "tool:refund_payment"])
def test_an_analyst_stops_a_refund_in_one_post_and_a_senior_lets_it_go(world, office, client, what):
    action = world.approve(world.refund())
    client.force_login(world.analyst)
    assert "Nothing is in flight" in pause(client, what).text
    assert (world.run(action).state, office.refunds) == ("approved", [])

    client.force_login(world.senior)
    page = client.post(f"/controls/pauses/{Pause.objects.get().id}/resume/", follow=True)
    assert world.run(action).state == "succeeded"
    assert [it.reason for it in page.context["page"].rows] == ["Refunds look doubled."]
    events = Event.objects.filter(type__startswith="pause.").order_by("id")
    assert [event.actor for event in events] == ["analyst", "senior"]


@pytest.mark.parametrize(
    ("role", "may_pause", "may_resume"),
    [("analyst", 1, 0), ("senior", 1, 1), ("admin", 1, 1), ("compliance", 0, 0)],
)
def test_each_role_is_offered_and_allowed_the_same(world, client, role, may_pause, may_resume):
    earlier = pauses.pause("agent", "support-bot", by=SHELL, reason="Looping.")
    client.force_login(getattr(world, role))
    page = client.get("/controls/").text
    assert ("Pause now" in page, "Resume agent support-bot" in page) == (may_pause, may_resume)
    pause(client, "all")
    client.post(f"/controls/pauses/{earlier.id}/resume/")
    in_force = set(Pause.objects.in_force().values_list("scope", flat=True))
    assert ("all" in in_force, "agent" not in in_force) == (may_pause, may_resume)


@pytest.mark.parametrize(
    ("what", "reason", "message"),
    [
        ("all", "  ", "Say why"),
        ("", "Keep me", "Pause everything, one agent or one tool"),
        ("agent:nobody", "Keep me", "no agent named"),
        ("tool:lookup_transaction", "Keep me", "no write named"),
    ],
)
def test_a_refused_pause_says_why_and_keeps_what_was_typed(world, client, what, reason, message):
    client.force_login(world.analyst)
    page = pause(client, what, reason)
    assert page.status_code == 422
    assert message in page.text
    assert f'value="{reason}"' in page.text
    assert not Pause.objects.exists()


def test_pausing_what_is_paused_keeps_each_reason_once_and_the_form_its_choice(world, client):
    client.force_login(world.analyst)
    pause(client, "agent:support-bot", "It is looping.")
    client.force_login(world.senior)
    for reason in ("Its key has leaked.", "Its key has leaked.", "It is looping."):
        page = pause(client, "agent:support-bot", reason)

    assert Pause.objects.get().reason == "It is looping.\nsenior added: Its key has leaked."
    assert Event.objects.get(type="pause.reason_added").actor == "senior"
    assert '<option value="agent:support-bot" selected>' in page.text
    assert "Its key has leaked." in client.get("/").text


def test_resuming_twice_or_what_never_was_is_no_error_page(world, client):
    client.force_login(world.senior)
    pause(client, "all", "<b>Bold</b>")
    url = f"/controls/pauses/{Pause.objects.get().id}/resume/"
    assert client.get(url).status_code == 405
    assert "<b>Bold" not in client.post(url, follow=True).text
    assert "already ended" in client.post(url, follow=True).text
    assert client.post(f"/controls/pauses/{10**30}/resume/").status_code == 404


def test_a_pause_lists_what_it_came_too_late_for(world, office, client):
    office.fault("execute", "pay_then_drop")
    unknown = world.run(world.approve(world.refund()))
    held = world.approve(world.refund())
    client.force_login(world.analyst)
    pause(client, "tool:tag_transaction")
    page = pause(client, "all")
    assert [shown["actions"] for shown in page.context["in_force"]] == [[unknown], []]
    assert held.id not in page.text
    fragment = client.get(f"/controls/pauses/{Pause.objects.get(scope='all').id}/in-flight/")
    assert unknown.id in fragment.text


def test_budgets_show_what_is_used_and_left(world, client):
    world.configure(CONTROLS)
    world.paid_refund(amount=5000)
    world.refund(amount=3500)
    world.reject(world.refund(amount=1000))
    client.force_login(world.compliance)
    page = client.get("/controls/budgets/")
    [(agent, gauges)] = page.context["budgets"][0]["uses"]
    assert agent == "support-bot"
    assert [(gauge.use, gauge.left, gauge.tone) for gauge in gauges] == [
        ("2 of 20", "18 left", ""),
        ("$85.00 of $100.00", "$15.00 left", "warning"),
        ("¥0 of ¥10,000", "¥10,000 left", ""),
    ]
    customers = page.context["budgets"][1]["uses"]
    assert [gauges[0].use for _, gauges in customers] == ["$50.00 of $500.00", "$35.00 of $500.00"]

    world.configure(CONTROLS.replace('USD = "100.00", ', ""))
    assert "$85.00 over" in client.get("/controls/budgets/").text


def test_a_person_sees_their_own_use_of_their_limit(world, client):
    world.configure(CONTROLS)
    world.paid_refund(amount=5000)
    world.approve(world.refund(amount=1000), by=world.analyst2)

    def mine(person):
        client.force_login(person)
        return client.get("/controls/limits/").context["mine"]

    assert [gauge.use for gauge in mine(world.analyst)["gauges"]] == ["$50.00 of $200.00"]
    assert mine(world.senior)["per_day"] is None
    assert mine(world.admin) is None


def test_the_rules_are_given_in_words(world, client):
    world.configure(CONTROLS)
    client.force_login(world.analyst)
    page = client.get("/controls/rules/").text
    assert "Any refund_payment by any agent for more than $500.00 or ¥75,000" in page
    assert "2 different people must approve." in page
    assert "Hand suspected fraud to the risk team." in page


def test_every_key_of_a_rule_changes_its_words():
    settings = {
        **{"tools": "t", "agents": "a", "over": {"USD": "1"}, "when": "true", "deny": "No"},
        **{"approvals": 2, "role": "senior", "queue": "q", "confirm": "amount", "bulk": True},
        **{"expires_after": "1h", "escalate_after": "1h", "hold": "1h", "require_evidence": True},
        **{"warn": "Look", "teams": ["risk"], "separate_taker": True},
    }
    assert {"name", *settings} == set(Rule.model_fields)
    plain = {"name": "Rule", "approvals": 1}
    rules = [Rule(**plain), *(Rule(**plain | {key: value}) for key, value in settings.items())]
    assert len({(matches(rule), *effects(rule)) for rule in rules}) == len(rules)


def test_queries_do_not_grow_with_rows(world, office, client, queries_for):
    world.configure(CONTROLS)
    client.force_login(world.analyst)
    office.fault("execute", "pending", times=4)
    pages = ["/controls/", "/controls/budgets/", "/controls/limits/", "/controls/rules/"]

    def counts_with(numbers):
        for ended in Pause.objects.in_force():
            pauses.resume(ended.id, by=SHELL)
        for number in numbers:
            world.person(f"person{number}", "analyst")
            world.paid_refund(caller=world.add_agent(f"agent{number}")[2])
        for number in numbers:
            pauses.pause("agent", f"agent{number}", by=SHELL, reason="Looping.")
        return [len(queries_for(page)) for page in pages]

    assert counts_with([0]) == counts_with([1, 2, 3])


def test_the_commands_pause_and_resume_one_scope_at_a_time(world, office):
    office.fault("execute", "pending")
    submitted = world.paid_refund()
    assert submitted.id in command("pause", "--reason", "Looping.", "--agent", "Support-Bot")
    command("pause", "--reason", "Month end.")
    assert command("resume") == "Resumed everything. Still paused: agent support-bot.\n"
    with pytest.raises(CommandError, match=r"no pause on everything\. Still paused: agent"):
        command("resume")
    assert "Nothing is paused" in command("resume", "--agent", "support-bot")
    with pytest.raises(CommandError, match="no write named 'refund'"):
        command("pause", "--reason", "Why", "--tool", "refund")
    with pytest.raises(CommandError, match="not both"):
        command("pause", "--reason", "Why", "--tool", "refund_payment", "--agent", "support-bot")
    with pytest.raises(CommandError, match="no agent named ''"):
        command("pause", "--reason", "An empty variable must not mean everything", "--agent", "")


def test_the_real_command_is_recorded_as_the_shell(world, secondkey):
    done = secondkey("pause", "--reason", "Month end.")
    assert (done.returncode, done.stdout) == (0, "Paused everything. In flight: nothing.\n")
    assert Event.objects.get(type="pause.started").actor_kind == "shell"
