"""What each of Stripe's answers means."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import stripe

from approvals.connectors.protocol import (
    Call,
    CannotList,
    Checked,
    Connector,
    NotSent,
    Outcome,
    ProviderEffect,
    Refused,
    Unavailable,
    Uncertain,
)
from approvals.connectors.stripe.accounts import CONNECTED_ACCOUNT, Accounts
from approvals.connectors.stripe.api import Api
from approvals.connectors.stripe.reads import READS
from approvals.connectors.stripe.refunds import effect_of
from approvals.connectors.stripe.settings import StripeSettings
from approvals.connectors.stripe.wire import step
from approvals.connectors.stripe.writes import WRITES
from approvals.connectors.transport import NoConnection, NoReply, retry_after

# What reading a reply of the wrong shape raises, in the SDK or here.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)
_FAULTS = (stripe.StripeError, NoConnection, NoReply, *_MISSHAPEN)


class StripeConnector(Connector):
    def __init__(self, settings: StripeSettings, api_key: str) -> None:
        self._timeout = settings.timeout
        self._accounts = Accounts(settings, api_key)

    def read(self, call: Call) -> dict[str, Any]:
        read = READS[call.tool]
        with step("read", self._timeout), _or_unavailable():
            return read(self._accounts, call)

    def check(self, call: Call) -> Checked:
        write = WRITES[call.tool]

        def check_in(api: Api) -> Checked:
            self._accounts.require_configured(api)
            checked = write.check(api, call)
            account = {CONNECTED_ACCOUNT: api.connected_account} if api.connected_account else {}
            return replace(checked, pinned=checked.pinned | account)

        with step("check", self._timeout), _or_unavailable():
            if call.action_id:
                return check_in(self._accounts.of_action(call))
            return self._accounts.search(check_in)

    def execute(self, call: Call) -> Outcome:
        write = WRITES[call.tool]
        with step("execute", self._timeout):
            try:
                with _or_unavailable():
                    send = write.prepare(self._accounts.of_action(call), call)
            except Refused as refusal:
                return Outcome("failed", message=refusal.message)
            except Unavailable as error:
                raise NotSent(str(error)) from error
            try:
                return send()
            except _FAULTS as error:
                return _failed_write(error)

    def lookup(self, call: Call) -> Outcome | None:
        write = WRITES[call.tool]
        try:
            with step("lookup", self._timeout), _or_unavailable():
                return write.lookup(self._accounts.of_action(call), call)
        except Refused as refusal:
            # The key may now be another account's, so this says nothing about the action.
            raise Unavailable(f"Stripe no longer finds the target. {refusal.message}") from None

    def effects(self, tool: str, since: datetime, until: datetime) -> Iterator[ProviderEffect]:
        if tool != "refund_payment":
            raise CannotList(f"Stripe has no list of {tool}.")
        created = {"gte": int(since.timestamp()), "lte": int(until.timestamp())}
        for api in self._accounts.all:
            try:
                yield from self._refunds_in(api, created)
            except Unavailable as error:
                account = f"{api.connected_account}: " if api.connected_account else ""
                raise Unavailable(f"{account}{error}") from None

    def _refunds_in(self, api: Api, created: dict[str, int]) -> Iterator[ProviderEffect]:
        params: Any = {"limit": 100, "created": created, "expand": ["data.charge"]}
        while True:
            with step("list", self._timeout), _or_unavailable():
                page = api.v1.refunds.list(params).to_dict()
                effects = [effect_of(api, refund) for refund in page["data"]]
                if more := page["has_more"]:
                    params["starting_after"] = page["data"][-1]["id"]
            yield from filter(None, effects)
            if not more:
                return


@contextmanager
def _or_unavailable() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise Unavailable(f"Stripe gave no usable answer: {_cause(error)}.") from None


def _failed_write(error: Exception) -> Outcome:
    if isinstance(error, NoConnection):
        raise NotSent(f"Stripe was not reached: {error}.") from None
    if isinstance(error, stripe.AuthenticationError | stripe.PermissionError):
        raise NotSent(f"Stripe did nothing: {_cause(error)}.") from None
    if isinstance(error, stripe.StripeError):
        # When this header contradicts the status, the status is not the last word.
        headers = error.headers or {}
        should_retry = headers.get("stripe-should-retry")
        if isinstance(error, stripe.RateLimitError) and should_retry != "false":
            raise NotSent("Stripe is busy (HTTP 429).", retry_after(headers)) from None
        declined = isinstance(error, stripe.InvalidRequestError | stripe.CardError)
        if declined and should_retry != "true" and error.code != "idempotency_key_in_use":
            return Outcome("failed", message=f"Stripe refused: {error.user_message}")
    raise Uncertain(f"Stripe may have acted, but {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    """Never Stripe's own text, which can quote the key."""
    if isinstance(error, stripe.AuthenticationError):
        return "it does not accept the API key"
    if isinstance(error, stripe.PermissionError):
        if error.error and error.error.code == "account_invalid":
            return "the API key has no access to a connected account"
        return "the API key lacks a permission for this"
    if isinstance(error, stripe.StripeError) and error.http_status not in (None, 200):
        return f"it answered HTTP {error.http_status}" + (f" ({error.code})" if error.code else "")
    if isinstance(error, NoConnection | NoReply):
        return str(error)
    return "its reply could not be read"
