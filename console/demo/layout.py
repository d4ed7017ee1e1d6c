"""The demo's own folder: its configuration, documents, secrets and three small servers."""

import base64
import json
import re
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import Template

DOCUMENTS = {
    "public/returns-policy.txt": "Sample Shop takes back unused goods within 30 days.\n",
    "public/warranty.txt": "Sample Shop repairs or replaces faulty goods for two years.\n",
    "customers/cus_sample_12/invoice-1012.txt": (
        "Sample invoice 1012\nSample customer 12\nDesk lamp: $64.00, paid by Visa 4242\n"
    ),
    "customers/cus_sample_13/invoice-1013.txt": (
        "Sample invoice 1013\nSample customer 13\nWool blanket: £89.00, paid by Mastercard 4444\n"
    ),
}


@dataclass(frozen=True)
class Demo:
    folder: Path
    office_port: int
    mail_port: int
    warehouse_port: int

    @property
    def config_file(self) -> Path:
        return self.folder / "secondkey.toml"

    @property
    def ledger_file(self) -> Path:
        return self.folder / "office.sqlite3"

    @property
    def warehouse_file(self) -> Path:
        return self.folder / "warehouse.sqlite3"

    @property
    def upload_file(self) -> Path:
        return self.folder / "sample-refunds.csv"

    @property
    def ports(self) -> tuple[int, ...]:
        return self.office_port, self.mail_port, self.warehouse_port

    @property
    def environment(self) -> dict[str, str]:
        mail_to = f"mailto://127.0.0.1:{self.mail_port}?from=secondkey@example.com&to="
        return {
            "OFFICE_SECRET": self.kept("office-secret", _signing_secret),
            "DEMO_WAREHOUSE_URL": f"http://127.0.0.1:{self.warehouse_port}/mcp",
            "DEMO_SMTP_URL": f"smtp+plain://127.0.0.1:{self.mail_port}",
            "DEMO_TEAM_MAIL_URL": f"{mail_to}ops@example.com",
            "DEMO_FINANCE_MAIL_URL": f"{mail_to}finance@example.com",
        }

    @property
    def programs(self) -> dict[str, list[str]]:
        return {
            "office": [
                *(sys.executable, "-m", "console.demo.office"),
                *("--port", str(self.office_port), "--data", str(self.ledger_file)),
            ],
            "warehouse": [
                *(sys.executable, "-m", "console.demo.warehouse"),
                *("--port", str(self.warehouse_port), "--data", str(self.warehouse_file)),
            ],
            # Mail goes no further than this folder.
            "mail": [
                *(sys.executable, "-m", "aiosmtpd", "--nosetuid", "--smtputf8"),
                *("--listen", f"127.0.0.1:{self.mail_port}"),
                *("--class", "aiosmtpd.handlers.Mailbox", str(self.folder / "mail")),
            ],
        }

    def kept(self, name: str, make: Callable[[], str]) -> str:
        """A secret that is made once, so that every start can print or use it again."""
        file = self.folder / "secrets" / name
        if not file.exists():
            unfinished = file.with_suffix(".new")
            unfinished.write_text(make())
            unfinished.rename(file)
        return file.read_text()

    def has(self, name: str) -> bool:
        return (self.folder / "secrets" / name).exists()

    def forget(self, name: str) -> None:
        (self.folder / "secrets" / name).unlink(missing_ok=True)


def prepare(folder: Path, office_port: int, mail_port: int, warehouse_port: int) -> Demo:
    """Write what is missing. A configuration that somebody edited keeps its edits."""
    demo = Demo(folder.resolve(), office_port, mail_port, warehouse_port)
    (demo.folder / "secrets").mkdir(mode=0o700, parents=True, exist_ok=True)
    documents = demo.folder / "documents"
    for path, text in DOCUMENTS.items():
        if not (file := documents / path).exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
    office_url = f"http://127.0.0.1:{office_port}"
    if demo.config_file.exists():
        earlier = demo.config_file.read_bytes()
        config = re.sub(rb"http://127\.0\.0\.1:\d+", office_url.encode(), earlier, count=1)
    else:
        template = Template(Path(__file__).with_name("secondkey.toml").read_text(encoding="utf-8"))
        quoted = json.dumps(str(documents), ensure_ascii=False)
        config = template.substitute(office_url=office_url, documents=quoted).encode()
    demo.config_file.write_bytes(config)
    return demo


def _signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
