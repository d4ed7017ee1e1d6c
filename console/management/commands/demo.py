import os
import shlex
import socket

from django.conf import settings
from django.db import connection

from approvals.runtime import health
from console.demo import layout
from console.demo.seed import seed
from console.management.base import CommandWithoutPages
from console.site.environment import DEFAULT_PORT
from console.stack import demo_folder, one_machine
from console.stack.options import Port


class Command(CommandWithoutPages):
    help = "Try Secondkey with sample systems and a month of cases, in a data folder of its own."

    def handle(self, port: Port = DEFAULT_PORT) -> None:
        host = "127.0.0.1"  # the sign-ins are printed, so the demo stays on this machine
        with one_machine.running(host, port) as (supervisor, port):
            demo = layout.prepare(settings.DATA_DIR, *demo_folder.choose_ports(web_port=port))
            os.environ.update(demo.environment)
            one_machine.progress("Starting the sample back office and warehouse...")
            for name, command in demo.programs.items():
                supervisor.start(f"sample {name}", command)
            # It loads meanwhile. Workers must wait: to them, the month's cases would be overdue.
            one_machine.start_web(supervisor, host, port)
            supervisor.wait_until(lambda: all(map(_is_listening, demo.ports)))
            one_machine.progress("Filling the queue...")
            welcome = seed(demo, settings.PUBLIC_URL)
            one_machine.start_all(supervisor, host, port)
            # Or the first page would warn that the workers are down.
            supervisor.wait_until(lambda: not health.status().anything_down)
            connection.close()
            folder = shlex.quote(str(settings.DATA_DIR))
            print(f"\n{welcome}\n\nOther commands reach the demo with SECONDKEY_DATA_DIR={folder}")
            print("Press Ctrl-C to stop. The data is kept for the next run.", flush=True)
            supervisor.keep_running()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
