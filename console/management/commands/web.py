import logging
import os
import signal
import socket
import sys
from typing import Annotated

import uvicorn
from django.conf import settings
from django_typer.management import TyperCommand
from typer import Option

from console.site.environment import DEFAULT_PORT
from console.stack import ports
from console.stack.options import Host, Port

logger = logging.getLogger(__name__)


class Command(TyperCommand):
    help = "Serve the console, the REST API and MCP. Run as many as you need."

    def handle(
        self,
        host: Host = "127.0.0.1",
        port: Port = DEFAULT_PORT,
        # The descriptor of a socket that `up` listens on for all its web processes.
        shared: Annotated[int | None, Option("--listener", hidden=True)] = None,
    ) -> None:
        from console.site.asgi import create_application  # `--help` need not load every view

        listener = ports.listen(host, port) if shared is None else socket.socket(fileno=shared)
        listener.set_inheritable(False)
        address = ports.local_address(host, listener.getsockname()[1])
        if not os.environ.get("SECONDKEY_PUBLIC_URL"):
            settings.PUBLIC_URL = address
            if host not in ("127.0.0.1", "localhost", "::1"):
                logger.warning("Other machines are refused until SECONDKEY_PUBLIC_URL is set")
        config = uvicorn.Config(
            create_application(),
            interface="asgi3",
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=settings.TRUSTED_PROXIES,
            timeout_keep_alive=75,  # longer than a proxy keeps an idle connection
            timeout_graceful_shutdown=30,
        )
        # uvicorn raises the signal again once it has finished the requests under way.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
        logger.info("Listening on %s", address)
        uvicorn.Server(config).run([listener])
