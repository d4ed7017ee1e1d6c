"""CTRLRun's gateway on PostgreSQL. Its own command offers only SQLite, so it is assembled here.

As shipped it loads the root certificates again for each call, and its replies wait on Nagle's
algorithm. Neither is the cost of a gate, so `--tuned` takes both away.
"""

import logging
import sys

import httpx
from ctrlrun import Control, Policy
from ctrlrun.gateway.server import Gateway, GatewayConfig, build_server, httpx_forwarder
from ctrlrun.postgres import PostgresStateStore

POLICY = """
schema: ctrlrun.policy/v2
actions:
  mcp.shop.get_order:
    rules:
      - decision: allow
"""


def serve(port, upstream, database, *options):
    logging.getLogger("ctrlrun").setLevel(logging.ERROR)  # it warns of the fixed principal
    config = GatewayConfig(upstream=upstream, alias="shop", port=int(port), principal="reader")
    control = Control(Policy.from_yaml(POLICY), PostgresStateStore(database), upstream=upstream)
    forwarder = httpx_forwarder(config, control.policy)
    server = build_server(Gateway(config, control, forwarder))
    if "--tuned" in options:
        forwarder.verify = httpx.create_ssl_context()
        server.RequestHandlerClass.disable_nagle_algorithm = True
    server.serve_forever()


if __name__ == "__main__":
    serve(*sys.argv[1:])
