from datetime import timedelta

from approvals.connectors.http.connector import HttpConnector
from approvals.connectors.settings import EnvName, ReachedByUrl
from approvals.values.durations import Duration


class HttpSettings(ReachedByUrl):
    can_look_up = True

    secret_env: EnvName
    idempotency_window: Duration | None = None

    def connect(self) -> HttpConnector:
        return HttpConnector(self.url(), self.secret_env, self.timeout)

    @property
    def resend_window(self) -> timedelta | None:
        return self.idempotency_window
