"""Let threads that reach one step at the same time share a transaction for it."""

import logging
import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Group(Generic[Item, Result]):
    items: dict[Hashable, Item] = field(default_factory=dict)
    results: Mapping[Any, Result] = field(default_factory=dict)
    is_done: threading.Event = field(default_factory=threading.Event)


class Together(Generic[Item, Result]):
    """Nobody waits for company: a group is whoever arrived while the last one was being served.

    `several` gives results by key. Whatever it leaves out, and all of a group for which it raises,
    is done by `alone` on its own thread, so one item can neither hold up nor spoil the others.
    """

    def __init__(
        self,
        several: Callable[[list[Item]], Mapping[Any, Result]],
        alone: Callable[[Item], Result],
    ) -> None:
        self._several, self._alone = several, alone
        self._joining, self._serving = threading.Lock(), threading.Lock()
        self._next: _Group[Item, Result] = _Group()

    def __call__(self, key: Hashable, item: Item) -> Result:
        with self._joining:
            group = self._next
            is_first, is_repeat = not group.items, key in group.items
            group.items.setdefault(key, item)
        if is_first:
            self._serve(group)
        group.is_done.wait()
        if key in group.results and not is_repeat:
            return group.results[key]
        return self._alone(item)

    def _serve(self, group: _Group[Item, Result]) -> None:
        with self._serving:
            with self._joining:
                self._next = _Group()
            try:
                group.results = self._several([*group.items.values()])
            except Exception as error:
                # The one at fault raises it again, alone.
                logger.info("A shared step failed, so each goes alone: %s", type(error).__name__)
            finally:
                group.is_done.set()
