"""`secondkey config`: discover, check, try out, apply, pull and show the configuration."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import psycopg
import typer
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone
from django_typer.management import command

from approvals.config.definitions import Change
from approvals.config.discovery import as_toml
from approvals.config.lint import lint
from approvals.config.named_agents import agent_warnings, named_agents
from approvals.config.resolved import Config
from approvals.controls import configuration, console_changes, upstreams
from approvals.controls.backtest import backtest
from approvals.models import ConfigVersion
from approvals.policy.tally import MAX_EXAMPLES
from approvals.values.actors import SHELL
from approvals.values.durations import parse_duration
from approvals.values.states import Effect
from console.management.backtest_output import backtest_lines
from console.management.base import CommandWithoutPages

File = Annotated[Path, typer.Argument(help="A TOML configuration file.")]


class Command(CommandWithoutPages):
    help = "The allowlist of tools, with its connectors, rules and budgets."

    @command(name="check")
    def check_file(self, file: File) -> None:
        """Say what is wrong or doubtful in a file. Only agents' names need the database."""
        config = self._loaded(file, configuration.read_file(file))
        self.stdout.write(
            f"{file} is valid. Tools: {len(config.tools)}, connectors: {len(config.connectors)}, "
            f"rules: {len(config.rules)}, budgets: {len(config.budgets)}."
        )

    @command()
    def discover(
        self,
        file: File,
        connector: Annotated[str, typer.Argument(help="The name of a connector in that file.")],
    ) -> None:
        """Print a table for each operation of an upstream that the file lacks, ready to append."""
        found = upstreams.discover(configuration.read_file(file), str(file), connector.strip())
        self.stdout.write(as_toml(found), ending="")
        effects = Counter(one.effect for one in found if not one.problem)
        left_out = len(found) - effects.total()
        self._note(
            f"Proposed for {connector}: {effects[Effect.READ]} read, "
            f"{effects[Effect.IRREVERSIBLE]} irreversible"
            + (f"; {left_out} left out, with the reason in a comment" if left_out else "")
            + ". Only the upstream says that those reads change nothing: check each one."
            if found
            else f"{file} has a tool for every operation of {connector}."
        )

    @command()
    def apply(
        self,
        file: File,
        accept_changes: Annotated[
            bool,
            typer.Option("--accept-changes", help="Pin definitions that an upstream has changed."),
        ] = False,
        undo_console_changes: Annotated[
            bool,
            typer.Option(
                "--undo-console-changes", help="Replace what admins changed in the console."
            ),
        ] = False,
    ) -> None:
        """Put a file in force. What is still waiting is held to it too."""
        text = configuration.read_file(file)  # once, since it may be a pipe
        config = self._loaded(file, text)
        before, changes = ConfigVersion.objects.count(), []

        def accepts(found: list[Change]) -> bool:
            changes.extend(found)
            return accept_changes

        try:
            applied = configuration.put_in_force(
                config,
                text,
                by=SHELL,
                file_name=str(file),
                accepts=accepts,
                undo_console_changes=undo_console_changes,
            )
        except configuration.NotAccepted as refusal:
            raise CommandError(
                f"{refusal.message} Read the difference, then run this again with --accept-changes."
            ) from None
        finally:
            for change in changes:
                self._note(f"{change.tool}, as {change.connector} defines it (- pinned, + now):")
                self._note("\n".join(change.difference()))
        standing = "is now" if applied.number > before else "was already"
        self.stdout.write(f"{file} {standing} in force, as version {applied.number}.")

    @command()
    def pull(self, file: File) -> None:
        """Write the text in force into a file, and keep the file's edits that were not applied."""
        before = configuration.read_file(file) if file.exists() else ""
        text = console_changes.pulled(before)
        if text != before:
            _replace(file, text)
        self.stdout.write(
            f"{file} {'already has' if text == before else 'now has'} "
            + (
                "the text in force."
                if configuration.is_in_force(text)
                else "the console's changes, and edits of its own that are not applied yet."
            )
        )

    @command()
    def show(
        self,
        number: Annotated[int | None, typer.Argument(help="An earlier version's number.")] = None,
    ) -> None:
        """Print the configuration in force."""
        versions = ConfigVersion.objects.order_by("number")
        shown = (versions if number is None else versions.filter(number=number)).last()
        if shown is None:
            raise CommandError(
                f"There is no version {number}."
                if versions.exists()
                else "No configuration is in force. Apply one with `secondkey config apply FILE`."
            )
        self._note(
            f"Version {shown.number}, applied by {shown.applied_by} "
            f"at {shown.applied_at.isoformat(timespec='seconds')}."
        )
        self.stdout.write(shown.source)

    @command(name="backtest")
    def backtest_file(
        self,
        file: File,
        last: Annotated[str, typer.Option(help='Only this far back, like "90d".')] = "",
        every_id: Annotated[
            bool, typer.Option("--all", help="Name every action, and not only a few.")
        ] = False,
    ) -> None:
        """Say what a file would have done to past actions. It changes nothing."""
        try:
            since = timezone.now() - parse_duration(last) if last else None
        except ValueError as error:
            raise CommandError(f"--last: {error}") from None
        config = self._loaded(file, configuration.read_file(file))
        result = backtest(config, since, max_examples=None if every_id else MAX_EXAMPLES)
        self.stdout.write("\n".join(backtest_lines(result)))

    def _loaded(self, file: Path, text: str) -> Config:
        config = configuration.check(text, str(file))
        for doubt in [*lint(config), *_doubts_about_agents(config)]:
            self._note(f"Warning: {file}: {doubt}")
        return config

    def _note(self, text: str) -> None:
        self.stderr.write(text, style_func=str)


def _replace(file: Path, text: str) -> None:
    """A full disk leaves the file as it was."""
    real = file.resolve()
    new = real.with_name(f".{real.name}.new")
    try:
        new.write_text(text, encoding="utf-8")
        if real.exists():
            shutil.copymode(real, new)
        new.replace(real)
    except OSError as error:
        with suppress(OSError):
            new.unlink()
        raise CommandError(f"{file} cannot be written: {error.strerror}.") from None


def _doubts_about_agents(config: Config) -> list[str]:
    names = sorted({name for _, name in named_agents(config)})
    if not names:
        return []
    try:
        # Not from the pool, which would wait out its timeout where `check` has no database.
        with psycopg.connect(**connection.get_connection_params()) as database:
            agents = database.execute("SELECT name, revoked_at FROM approvals_agent").fetchall()
    except psycopg.Error:
        return [f"with no database to ask, these agents may not exist: {', '.join(names)}."]
    return agent_warnings(config, agents=agents)
