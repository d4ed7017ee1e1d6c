import io

import pytest
from django.core.management import CommandError, call_command

from approvals.access import people, second_admin
from approvals.models import Event, User
from console import cli
from tests.console.signin.steps import give_app

PASSWORD = " correct horse battery "


@pytest.fixture
def user(db, monkeypatch):
    def run(*arguments, stdin=f"{PASSWORD}\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        output = io.StringIO()
        call_command("user", *arguments, stdout=output, stderr=output)
        return output.getvalue()

    run("add", "ana", "--role", "analyst", "--password-stdin")
    return run


def test_a_person_added_at_the_shell_can_sign_in(secondkey, client):
    roles = ["--role", "Admin", "--role", "analyst"]
    typed = f"\ufeff{PASSWORD}\r\n"
    done = secondkey("user", "add", "sam", *roles, "--password-stdin", input=typed)
    assert (done.returncode, done.stdout) == (0, "sam: analyst, admin\n"), done.stderr
    assert (
        client.post("/accounts/login/", {"login": "sam", "password": PASSWORD}).status_code == 302
    )
    event = Event.objects.get(type="person.created")
    assert event.actor_kind == "shell"
    assert event.detail == {
        "person": "sam",
        "roles": ["analyst", "admin"],
        "limits": {},
        "active": True,
    }


@pytest.mark.parametrize(
    ("command", "instead"),
    [("changepassword", "user password"), ("createsuperuser", "user add"), ("loaddata", "restore")],
)
def test_an_inherited_command_that_would_leave_no_event_is_refused(command, instead):
    with pytest.raises(SystemExit, match=f"Use `secondkey {instead}`"):
        cli.run([command, "ana"])


def test_help_does_not_offer_the_refused_commands(secondkey):
    offered = set(secondkey("help", "--commands").stdout.split())
    assert "user" in offered
    assert not offered & cli.UNRECORDED.keys()


def test_roles_limits_and_deactivation_show_in_the_list(user):
    user("roles", "ANA", "--role", "senior")
    user("limits", "ana", "--per-action", "$500, jpy 75,000", "--per-day", "USD 2000")
    user("limits", "ana", "--per-day", "role")
    user("deactivate", "ana")
    assert user("list") == "ana: senior; per action ¥75,000, $500.00; deactivated\n"
    assert "deactivated" not in user("reactivate", "ana")


def test_the_shell_resets_a_password_and_a_second_factor(user):
    give_app(User.objects.get())
    user("password", "ana", "--password-stdin", stdin="something quite new")
    user("reset-second-factor", "ana")
    assert User.objects.get().check_password("something quite new")
    assert not User.objects.get().authenticator_set.exists()


def test_the_shell_is_told_when_one_admin_may_know_a_new_approvers_password(user):
    admin = people.add_person("admin", roles=["admin"], password=PASSWORD, by=None)
    second_admin.invite("new", roles=["compliance"], by=admin)
    assert "secondkey user password new" in user("roles", "new", "--role", "analyst")


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("add ANA --role admin --password-stdin", PASSWORD, "already a person"),
        ("add \u0430na --role admin --password-stdin", PASSWORD, "cannot be a user name"),
        ("add sam --role boss --password-stdin", PASSWORD, "not a role"),
        ("add sam --role admin --password-stdin", "", "too short"),
        ("add sam --role admin --password-stdin", "long enough \udcff", "cannot be typed"),
        ("add sam --role admin --password-stdin --email nope", PASSWORD, "email address"),
        ("add sam --role admin", PASSWORD, "--password-stdin"),
        ("deactivate nobody", "", "no person named"),
        ("limits ana --per-day 500", "", "one currency"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(user, arguments, stdin, message):
    with pytest.raises(CommandError, match=message):
        user(*arguments.split(), stdin=stdin)
    assert Event.objects.count() == 1
