"""The accounts that one connector reaches: the key's own, then the connected ones."""

from collections.abc import Callable
from typing import TypeVar

import stripe

from approvals.connectors.protocol import Call, Refused
from approvals.connectors.stripe.api import Api, NotInAccount
from approvals.connectors.stripe.settings import StripeSettings
from approvals.connectors.stripe.wire import Wire

T = TypeVar("T")

# The pinned value that names the account of a write's target.
CONNECTED_ACCOUNT = "connected_account"


class Accounts:
    def __init__(self, settings: StripeSettings, api_key: str) -> None:
        self._shared = (settings, api_key, Wire(settings.url()))
        self._by_id = {id: Api(*self._shared, id) for id in (None, *settings.connected_accounts)}
        self.all = list(self._by_id.values())

    def search(self, ask: Callable[[Api], T]) -> T:
        """An id does not say which account it is in, so ask each until one has it."""
        failures: list[Exception] = []
        for api in self.all:
            try:
                return ask(api)
            except NotInAccount as missing:
                failures.append(missing)
            except stripe.PermissionError as error:
                # A seller who has left must not hide the others. It may be theirs, so this
                # failure goes before "not found".
                failures.insert(0, error)
        raise failures[0]

    def of_action(self, call: Call) -> Api:
        """Where its target was found at staging, even if that account is no longer configured."""
        id = call.pinned.get(CONNECTED_ACCOUNT)
        return self._by_id.get(id) or Api(*self._shared, id)

    def require_configured(self, api: Api) -> None:
        if api not in self.all:
            raise Refused(
                "account_removed",
                f"{api.connected_account} is no longer among the connector's connected_accounts.",
            )
