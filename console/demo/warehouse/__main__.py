import argparse
from contextlib import suppress

from console.demo.warehouse.records import Records
from console.demo.warehouse.server import WarehouseServer


def main() -> None:
    parser = argparse.ArgumentParser(description="The demo's warehouse, on loopback at /mcp.")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--data", required=True, help="the records' file; made if it is missing")
    options = parser.parse_args()
    server = WarehouseServer(Records(options.data))
    with suppress(KeyboardInterrupt):
        server.run("streamable-http", port=options.port, json_response=True, stateless_http=True)


if __name__ == "__main__":
    main()
