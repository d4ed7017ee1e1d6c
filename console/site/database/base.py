"""Django's PostgreSQL backend, with a pool that gets over a database restart at once."""

import select
from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        # The pool's own check costs a round trip, and sleeps longer after each dead connection it
        # finds: with a full pool of them, requests time out against a healthy server.
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or not _hung_up(connection.fileno()):
                return connection
            connection.close()
            self.pool.putconn(connection)


def _hung_up(socket: int) -> bool:
    """An idle connection has nothing to read, unless the server has said goodbye."""
    poller = select.poll()
    poller.register(socket, select.POLLIN)
    return bool(poller.poll(0))
