"""Long polls. A waiter is a future: one query, a few times a second, looks for all of them."""

import asyncio
import logging
import signal
import threading
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

from django.db import Error as DatabaseError
from django.db import connection
from starlette.types import Receive

from agents_api import operations
from agents_api.callers import identify
from agents_api.conversations import Feed, FeedQuery, list_changes
from agents_api.executor import in_thread
from agents_api.schemas import MAX_WAIT_SECONDS
from approvals.agents import feed
from approvals.agents.agent_view import ActionView
from approvals.values.states import DONE, State

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
_WORTH_TELLING = [state.value for state in (*DONE, State.NEEDS_INFO)]

# An action's id, or a place in a feed.
Awaited = str | feed.Place


class Waits:
    """The long polls of one process."""

    def __init__(self) -> None:
        self._waiters: defaultdict[Awaited, set[asyncio.Future[None]]] = defaultdict(set)
        self._stopping = False

    async def follow(
        self,
        authorization: str,
        action: ActionView,
        seconds: float,
        receive: Receive,
        mcp_path: str = "",
    ) -> ActionView:
        """The action once it is done or needs the agent, or as it stands when time is up."""
        if not seconds or action.state in _WORTH_TELLING:
            return action
        if not await self._wait(action.id, min(seconds, MAX_WAIT_SECONDS), receive):
            return action
        # The credential is checked again, since it may have been revoked meanwhile.
        return await in_thread(
            lambda: operations.get_action(
                identify(authorization, mcp_path), {"action_id": action.id}
            )
        )

    async def follow_feed(
        self, authorization: str, page: Feed, asked: FeedQuery, receive: Receive
    ) -> Feed:
        """The next changes once there are any, or none when time is up."""
        if page.items:
            return page
        caller = await in_thread(identify, authorization)
        place = feed.place_of(caller, int(page.next_cursor))
        if not await self._wait(place, min(asked.wait, MAX_WAIT_SECONDS), receive):
            return page
        again = {"cursor": page.next_cursor, "limit": asked.limit}
        return await in_thread(lambda: list_changes(identify(authorization), again))

    async def _wait(self, awaited: Awaited, seconds: float, receive: Receive) -> bool:
        """Until there is news or time is up. False if the client has left."""
        woken = asyncio.get_running_loop().create_future()
        self._waiters[awaited].add(woken)
        departed = asyncio.create_task(_departure(receive))
        try:
            ended, _ = await asyncio.wait(
                [woken, departed], timeout=seconds, return_when="FIRST_COMPLETED"
            )
        finally:
            departed.cancel()
            self._waiters[awaited].discard(woken)
            if not self._waiters[awaited]:
                del self._waiters[awaited]
        return departed not in ended

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self._stop_at(number)
        poller = asyncio.create_task(self._poll())
        try:
            yield
        finally:
            poller.cancel()

    def _stop_at(self, number: signal.Signals) -> None:
        """The server lets requests finish before it tells the app, so waits would hold it up."""
        servers_handler = signal.getsignal(number)
        if callable(servers_handler):

            def stop(number: int, frame: FrameType | None) -> None:
                self._stopping = True
                servers_handler(number, frame)

            signal.signal(number, stop)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            ready = list(self._waiters)
            if ready and not self._stopping:
                try:
                    ready = await in_thread(_with_news, ready)
                except DatabaseError as error:
                    logger.warning("Could not look for waiting agents' actions: %s", error)
                    continue
            for awaited in ready:
                for woken in self._waiters.get(awaited, ()):
                    if not woken.done():
                        woken.set_result(None)


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _with_news(awaited: list[Awaited]) -> list[Awaited]:
    ids = [each for each in awaited if isinstance(each, str)]
    places = [each for each in awaited if isinstance(each, feed.Place)]
    return [*(_worth_telling(ids) if ids else ()), *(feed.with_news(places) if places else ())]


def _worth_telling(action_ids: list[str]) -> list[str]:
    with connection.cursor() as cursor:
        # One parameter however many wait. The ORM would prepare each id in Python.
        cursor.execute(
            "SELECT id FROM approvals_action"
            " WHERE id = ANY(string_to_array(%s, ' ')) AND state = ANY(%s)",
            [" ".join(action_ids), _WORTH_TELLING],
        )
        return [action_id for (action_id,) in cursor]
