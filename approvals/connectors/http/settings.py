from datetime import timedelta

from approvals.connectors.http.connector import HttpConnector
from approvals.connectors.settings import BaseUrl, ConnectorSettings, EnvName
from approvals.values.durations import Duration


class HttpSettings(ConnectorSettings):
    base_url: BaseUrl
    secret_env: EnvName
    idempotency_window: Duration | None = None

    def connect(self) -> HttpConnector:
        return HttpConnector(self.base_url, self.secret_env, self.timeout)

    @property
    def resend_window(self) -> timedelta | None:
        return self.idempotency_window

    @property
    def address(self) -> str:
        return self.base_url
