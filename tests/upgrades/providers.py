"""A fake provider for every kind of connector, and the configuration that names them."""

import re
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.approvals.outbox.listeners import SECRET, Listener, Mailbox, listening
from tests.factories import SECRETS
from tests.fakes.mcp import McpFake
from tests.fakes.office import OfficeFake
from tests.fakes.openapi import square
from tests.fakes.openapi.service import spec_path
from tests.fakes.stripe import StripeFake


@dataclass
class Providers:
    office: OfficeFake
    stripe: StripeFake
    shop: McpFake
    till: square.SquareFake
    mailbox: Mailbox
    listener: Listener
    documents: Path

    @property
    def environment(self):
        mail = f"127.0.0.1:{self.mailbox.port}"
        return {
            **SECRETS,
            **square.ENVIRONMENT,
            "SHOP_URL": self.shop.endpoint,
            "TILL_URL": self.till.url,
            "SMTP_URL": f"smtp+plain://{mail}",
            "MAIL_URL": f"mailto://{mail}?from=secondkey@example.com&to=ops@example.com",
            "HOOK_SECRET": SECRET,
        }

    def readdressed(self, configuration):
        """A stored text names the ports and the folder of fakes that are long gone."""
        tables = {"connectors.office": self.office, "connectors.stripe": self.stripe}
        for table, fake in (tables | {"webhooks.bot": self.listener}).items():
            address = rf'(\[{table}\][^[]*?url = ")http://127\.0\.0\.1:\d+'
            configuration = re.sub(address, rf"\g<1>{fake.url}", configuration)
        return re.sub(r'(?m)^folder = ".*"', f'folder = "{self.documents}"', configuration)


@contextmanager
def running(folder):
    """They hold what a stored set's waiting actions need. `folder` is the configuration's."""
    shutil.copy(spec_path("square.json"), folder)
    (public := folder / "documents" / "public").mkdir(parents=True)
    for name in ("terms", "warranty"):
        (public / f"{name}.txt").write_text(f"Sample {name}.\n")
    with ExitStack() as stack:
        kinds = OfficeFake, StripeFake, McpFake, square.SquareFake
        office, stripe, shop, till = (stack.enter_context(kind()) for kind in kinds)
        (mailbox := Mailbox()).start()
        stack.callback(mailbox.stop)
        office.add_payment("txn_by_hand", 10000, "USD", "cus_by_hand")
        stripe.add_payment("ch_waiting", 10000, "USD", "cus_stripe")
        till.add_payment("sale_waiting", 10000, customer="cus_till")
        for name in ("waiting", "follower", "covered", "row_1", "row_2"):
            shop.add_order(f"ord_{name}", customer=f"cus_{name}")
        listener = stack.enter_context(listening())
        yield Providers(office, stripe, shop, till, mailbox, listener, folder / "documents")
