import argparse
import os
from contextlib import suppress

from console.demo.office.ledger import Ledger
from console.demo.office.server import OfficeServer
from console.demo.office.steps import Office


def main() -> None:
    parser = argparse.ArgumentParser(description="The demo back office, on loopback.")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--data", required=True, help="the ledger's file; made if it is missing")
    options = parser.parse_args()
    if not (secret := os.environ.get("OFFICE_SECRET")):
        parser.error("set OFFICE_SECRET to the secret that Secondkey signs with")
    office = Office(Ledger(options.data))
    with OfficeServer(options.port, secret, office) as server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
