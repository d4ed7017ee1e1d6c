import subprocess
import sys

# Each costs a process megabytes, and `up` runs three of these processes.
UNUSED = {"ninja", "django.test", "jinja2", "requests", "apprise", "xlsxwriter", "jsonschema_rs"}
UNUSED |= {"agents_api", "console.views", "uvicorn", "mcp"}
START = f"""
import sys
from console import cli
cli.set_up_django({{"worker"}})
import console.management.commands.scheduler, console.management.commands.worker
print(sorted({UNUSED} & set(sys.modules)))
"""


def test_workers_and_the_scheduler_start_without_what_only_pages_or_rare_jobs_use():
    assert subprocess.check_output([sys.executable, "-c", START], text=True) == "[]\n"


def test_the_web_server_starts_without_what_only_spreadsheets_and_notifications_use():
    start = """
import sys
from console import cli
cli.set_up_django({"web"})
from console.site.asgi import create_application
create_application()
print(sorted({"xlsxwriter", "openpyxl", "apprise"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", start], text=True) == "[]\n"
