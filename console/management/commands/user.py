"""`secondkey user`: people, from the server's shell. No second admin is needed here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from django.core.management import CommandError
from django_typer.management import command

from approvals.access import links, people
from approvals.access.limits import KINDS, in_words, parse_limit
from approvals.access.single_sign_on import refuse_teams_from_groups
from approvals.models import User
from approvals.values.errors import Refusal
from approvals.values.teams import team_list
from console.management.base import CommandWithoutPages

Name = Annotated[str, typer.Argument(help="The user name.")]
Roles = Annotated[
    list[str], typer.Option("--role", help="analyst, senior, compliance or admin. Repeats.")
]
NoRole = Annotated[bool, typer.Option("--no-role", help="For someone who only asks for writes.")]
Teams = Annotated[list[str] | None, typer.Option("--team", help="A team to be in. Repeats.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]
Limit = Annotated[
    str | None, typer.Option(help='Like "USD 500, EUR 450", or "role" for the limit of the role.')
]


class Command(CommandWithoutPages):
    help = "Add people and change what they may do."

    @command()
    def add(
        self,
        name: Name,
        role: Roles = [],  # noqa: B006 - typer makes a new list for each call
        no_role: NoRole = False,
        team: Teams = None,
        password_stdin: FromStdin = False,
        email: Annotated[str, typer.Option(help="Their email address.")] = "",
    ) -> None:
        """Add a person who signs in with a password."""
        if bool(role) == no_role:
            raise CommandError("Give --role, or else --no-role for someone who only asks.")
        with _plain_refusals():
            password = _read_password(password_stdin)
            person = people.add_person(
                name, roles=role, teams=team or (), password=password, email=email, by=None
            )
        self._show(person)

    @command(name="list")
    def list_people(self) -> None:
        """Show everyone, with their roles, teams and own limits."""
        for person in User.objects.order_by("username"):
            self._show(person)

    @command()
    def roles(self, name: Name, role: Roles) -> None:
        """Replace a person's roles."""
        with _plain_refusals():
            people.refuse_single_sign_on(people.find_person(name))
            person = people.update_person(name, roles=role, by=None)
        self._show(person)
        if person.has_role(*links.GUARDED_ROLES) and links.one_admin_could_be(person):
            self.stderr.write(
                "One admin alone invited this person and could know their password. To be sure, "
                f"run `secondkey user password {name}` and `user reset-second-factor {name}`."
            )

    @command()
    def teams(
        self,
        name: Name,
        team: Teams = None,
        none: Annotated[bool, typer.Option("--none", help="Take them out of every team.")] = False,
    ) -> None:
        """Replace a person's teams."""
        if bool(team) == none:
            raise CommandError("Give --team for each of their teams, or else --none.")
        with _plain_refusals():
            wanted = team_list(team or ())
            refuse_teams_from_groups(people.find_person(name), wanted)
            self._show(people.update_person(name, teams=wanted, by=None))

    @command()
    def limits(self, name: Name, per_action: Limit = None, per_day: Limit = None) -> None:
        """Set the most a person may approve. A currency left out cannot be approved."""
        with _plain_refusals():
            limits = dict(people.find_person(name).limits)
            for kind, typed in zip(KINDS, (per_action, per_day), strict=True):
                if typed is not None and typed.strip().lower() in ("role", ""):
                    limits.pop(kind, None)
                elif typed is not None:
                    limits[kind] = parse_limit(typed)
            self._show(people.update_person(name, limits=limits, by=None))

    @command()
    def password(self, name: Name, password_stdin: FromStdin = False) -> None:
        """Set a new password, which signs the person out everywhere."""
        with _plain_refusals():
            people.set_password(name, _read_password(password_stdin), by=None)
        self.stdout.write(f"{name} has a new password.")

    @command()
    def deactivate(self, name: Name) -> None:
        """End a person's access at once. Their history stays."""
        with _plain_refusals():
            self._show(people.update_person(name, active=False, by=None))

    @command()
    def reactivate(self, name: Name) -> None:
        """Give a deactivated person their access back."""
        with _plain_refusals():
            self._show(people.update_person(name, active=True, by=None))

    @command(name="reset-second-factor")
    def reset_second_factor(self, name: Name) -> None:
        """Remove a person's authenticator app, passkeys and recovery codes."""
        with _plain_refusals():
            people.reset_second_factor(name, by=None)
        self.stdout.write(f"{name} has no second factor now.")

    @command(name="link-sso")
    def link_sso(
        self,
        name: Name,
        subject: Annotated[str, typer.Option(help="The provider's `sub` claim for this person.")],
    ) -> None:
        """Move a person from their password to single sign-on, keeping their history."""
        with _plain_refusals():
            people.link_single_sign_on(name, subject, by=None)
        self.stdout.write(f"{name} now signs in through single sign-on only.")

    def _show(self, person: User) -> None:
        notes = [", ".join(person.roles) or "no role"]
        notes += [f"in {', '.join(person.teams)}"] if person.teams else []
        notes += [
            f"{kind.replace('_', ' ')} {in_words(limit)}" for kind, limit in person.limits.items()
        ]
        if not person.is_active:
            notes.append("deactivated")
        self.stdout.write(f"{person.username}: {'; '.join(notes)}")


@contextmanager
def _plain_refusals() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise CommandError(refusal.message) from None


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask for a password. Use --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
