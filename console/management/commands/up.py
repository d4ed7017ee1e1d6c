import os
from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.db import connection
from typer import Option

from approvals.controls import configuration, console_changes
from approvals.models import Agent, ConfigVersion, User
from approvals.values.actors import SHELL
from console.management.base import CommandWithoutPages
from console.site import environment
from console.site.environment import DEFAULT_PORT
from console.stack import one_machine, resident, schema
from console.stack.errors import StackError
from console.stack.folder import DataFolder
from console.stack.options import Host, Port
from console.stack.sizing import WebSize, web_size

WEB_PROCESSES = "SECONDKEY_WEB_PROCESSES"


class Command(CommandWithoutPages):
    help = "Run all of Secondkey on this machine, until Ctrl-C or SIGTERM."

    def handle(
        self,
        config: Annotated[Path | None, Option(help="A configuration file to put in force.")] = None,
        host: Host = "127.0.0.1",
        port: Port = DEFAULT_PORT,
        web_processes: Annotated[
            int | None, Option(min=1, help="By default one for each core, up to 4.")
        ] = None,
    ) -> None:
        if config:
            text = configuration.read_file(config)
            # Before anything slow, where it cannot be the file that is in force already.
            if _is_first_start():
                configuration.check(text, str(config))
        if environment.text(WEB_PROCESSES):
            web_processes = web_processes or environment.count(WEB_PROCESSES, 1)
        with one_machine.prepared(host, port) as port:
            size = _web_size(web_processes)
            if config:
                _apply(text, config)
            lines = [
                f"\nSecondkey is running at {settings.PUBLIC_URL}",
                *_next_steps(),
                f"Its data is in {settings.DATA_DIR}. Ctrl-C stops it.",
            ]
            web = "the web server" if size.processes == 1 else f"{size.processes} web servers"
            one_machine.progress(f"Starting {web}, the workers and the scheduler...")
            schema.disconnect()
            plan = resident.Plan(host, port, *size, settings.LOG_FORMAT, "\n".join(lines))
            resident.become(plan, DataFolder.from_environment())


def _web_size(wanted: int | None) -> WebSize:
    with connection.cursor() as cursor:
        cursor.execute("SHOW max_connections")
        most = int(cursor.fetchone()[0])
    pool = connection.settings_dict["OPTIONS"]["pool"]["max_size"]
    return web_size(wanted, pool=pool, max_connections=most)


def _is_first_start() -> bool:
    return not (os.environ.get("DATABASE_URL") or DataFolder.from_environment().path.exists())


def _apply(text: str, file: Path) -> None:
    # Unchecked: an upstream that is down, or a stricter release, must not prevent a restart.
    if configuration.is_in_force(text):
        return
    # A service restarts with the same line every time, and a changed threshold must not stop it.
    if kept := console_changes.made_on(text):
        one_machine.progress(
            f"{file} is out of date: {kept.proposed_by} and {kept.applied_by} have since changed "
            f"the configuration in the console. Version {kept.number} stays in force. "
            f"Bring the file up to date with `secondkey config pull {file}`."
        )
        return
    if later := configuration.was_replaced(text):
        raise StackError(
            f"{file} was replaced by version {later.number}, applied by {later.applied_by} on "
            f"{later.applied_at:%Y-%m-%d}. A restart must not undo that. Leave out --config to "
            f"keep that version, or go back with `secondkey config apply {file}`."
        )
    try:
        configuration.apply(text, by=SHELL, file_name=str(file))
    except configuration.NotAccepted as refusal:
        raise StackError(
            f"{refusal.message} See the difference with `secondkey config apply {file}`, or leave "
            "out --config to keep the version in force."
        ) from None
    except console_changes.WouldUndo as refusal:
        raise StackError(
            f"{refusal.message}\nTo start now with the version in force, leave out --config."
        ) from None


def _next_steps() -> list[str]:
    steps = {
        User: "Add the first person: secondkey user add NAME --role admin",
        ConfigVersion: "Allow some tools:     secondkey config apply FILE",
        Agent: "Add an agent:         secondkey agent add NAME --grant TOOL",
    }
    return [f"  {step}" for model, step in steps.items() if not model._default_manager.exists()]
