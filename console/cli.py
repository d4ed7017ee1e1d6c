"""The `secondkey` command: Django's commands, with secrets and servers ready for those in need."""

import atexit
import gc
import logging
import os
import signal
import sys
from contextlib import ExitStack
from importlib.metadata import version

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import connections

from approvals.values.errors import Refusal
from console.stack import demo_folder, schema
from console.stack.errors import StackError
from console.stack.folder import DataFolder
from console.stack.servers import private_servers

# These touch no data folder, so they also run on an auditor's or a developer's machine.
SELF_CONTAINED = {"help", "makemigrations", "audit verify", "config check"}
# These need the secrets and no server, or start the servers themselves.
WITHOUT_SERVERS = {"check", "audit key", "up", "demo"}
# These deal with the tables themselves.
WITHOUT_TABLES = {"migrate", "showmigrations", "sqlmigrate", "dbshell", "restore"}
# These serve no page, and are most of what runs. They do without the apps that only pages use.
WITHOUT_PAGES = {"worker", "scheduler"}
ONLY_FOR_PAGES = {"ninja", "allauth.socialaccount.providers.openid_connect"}
# Inherited commands that change or export records with no audit event, and what to use.
UNRECORDED = {
    "changepassword": "secondkey user password",
    "createsuperuser": "secondkey user add",
    "account_unsetmultipleprimaryemails": "secondkey user",
    "loaddata": "secondkey restore",
    "dumpdata": "secondkey backup",
    "flush": "secondkey restore",
    "pgtrigger": "secondkey migrate",
}


def main() -> None:
    collect_garbage_less_often()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.site.settings")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        run(sys.argv[1:])
    except (StackError, Refusal, ImproperlyConfigured) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def collect_garbage_less_often() -> None:
    """By default, a third of a short command goes on searching its imports for garbage."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def set_up_django(names: set[str]) -> None:
    if names & WITHOUT_PAGES:
        settings.INSTALLED_APPS = [it for it in settings.INSTALLED_APPS if it not in ONLY_FOR_PAGES]
    django.setup()


def run(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        print(version("secondkey"))  # Django would give its own
        return
    names = {" ".join(arguments[:1]), " ".join(arguments[:2])}
    for name in names & UNRECORDED.keys():
        sys.exit(f"`{name}` leaves no event in the audit log. Use `{UNRECORDED[name]}` instead.")
    self_contained = not arguments or names & SELF_CONTAINED or {"-h", "--help"} & {*arguments}
    if "demo" in names:
        demo_folder.enter()
    folder = DataFolder.from_environment()
    if not self_contained:
        folder.generate_secrets()
        demo_folder.load_secrets(folder)
    set_up_django(names)
    for name in UNRECORDED:
        get_commands().pop(name, None)  # Django keeps this one table, and `help` lists it
    logging.captureWarnings(True)
    with ExitStack() as stack:
        if "makemigrations" in names:
            del connections["default"].settings_dict["OPTIONS"]["pool"]  # fail to connect at once
        if not self_contained and not names & WITHOUT_SERVERS and arguments[0] in get_commands():
            for server in private_servers(folder):
                stack.enter_context(server.in_use())
            stack.callback(schema.disconnect)
            if not names & WITHOUT_TABLES:
                schema.prepare(upgrade=not os.environ.get("DATABASE_URL"))
                if "audit new-log" not in names:
                    schema.check_signing_key()
        execute_from_command_line(["secondkey", *arguments])


if __name__ == "__main__":
    main()
