"""Which actions a queue shows. The URL holds all of it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

from django import forms
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.config.resolved import Config
from approvals.models import Action, ActionPersonal, Agent, User
from approvals.models.actions import on_target
from approvals.policy.visibility import actions_for
from approvals.values.states import DONE, OPEN, UNSENT, State
from console import typed
from console.paging import CURSORS
from console.text import words

Parsed = TypeVar("Parsed")

OLDEST_FIRST = ("created_at", "id")
# Each customer has keys of their own, so many may share one.
MAX_FOUND_BY_KEY = 1000
EXPIRY_NEAR = timedelta(hours=24)
# Everything that may still need someone. Its size does not grow with history.
LIVE = Q(state__in=OPEN) | ~Q(attention="")
_RUNNING = (State.APPROVED, State.EXECUTING, State.SUBMITTED)
_EXACT = ("agent", "tool", "state", "customer", "target", "thread", "batch")
# Whoever looks for a particular action finds it, even if it is left to its batch.
_LOOKING_FOR_ONE = {"q", "customer", "target", "thread"}
_WAITS_WITH_BATCH = Q(with_batch=True, state=State.PENDING)
# By tab, the rows that one line about their batch stands for. Thousands would bury the rest.
_LEFT_TO_BATCHES = {
    "waiting": _WAITS_WITH_BATCH,
    "attention": _WAITS_WITH_BATCH,
    "running": Q(in_line=True, state=State.APPROVED),
}


@dataclass(frozen=True)
class Tab:
    name: str
    label: str
    matches: Q
    when_empty: str
    order: tuple[str, str] = OLDEST_FIRST
    left_to_batches: Q | None = None

    @property
    def is_live(self) -> bool:
        return self.order == OLDEST_FIRST

    @property
    def is_for_deciding(self) -> bool:
        return self.name in ("waiting", "mine")

    def without_batches(self) -> "Tab":
        if not (rows := _LEFT_TO_BATCHES.get(self.name)):
            return self
        return replace(self, matches=self.matches & ~rows, left_to_batches=self.matches & rows)


def close_to_expiry() -> Q:
    """In the last day, and in the last quarter of its time."""
    now = timezone.now()
    return Q(
        state__in=UNSENT,
        paused_at=None,
        expires_at__lt=now + EXPIRY_NEAR,
        created_at__lt=now - (F("expires_at") - now) * 3,
    )


def tabs_for(person: User, config: Config) -> list[Tab]:
    mine = LIVE & Q(assignee=person, assigned_until__gt=timezone.now())
    attention = ~Q(attention="") | Q(state=State.UNKNOWN) | close_to_expiry()
    done = Q(state__in=DONE, finished_at__isnull=False)
    by_hand = Q(state__in=(State.APPROVED, State.EXECUTING), connector__in=list(config.by_hand))
    to_do = Tab("to_do", "By hand", by_hand, "Nothing is waiting to be carried out by hand")
    return [
        Tab("waiting", "Waiting", Q(state=State.PENDING), "Nothing is waiting for a decision"),
        *([to_do] if config.by_hand else []),
        Tab("mine", "Mine", mine, "You have not claimed anything"),
        Tab("attention", "Needs attention", attention, "Nothing needs attention"),
        Tab("asked", "Asked", Q(state=State.NEEDS_INFO), "No question is waiting for an agent"),
        Tab("running", "In progress", Q(state__in=_RUNNING), "Nothing is on its way"),
        Tab("done", "Done", done, "Nothing has finished yet", ("-finished_at", "-id")),
        Tab("all", "All", Q(), "No agent has staged anything yet", ("-created_at", "-id")),
    ]


def _text(label: str, example: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, max_length=300, widget=widget)


class Selection(forms.Form):
    view = _text("View")
    queue = _text("Queue")
    q = _text("Search")
    agent = _text("Agent")
    tool = _text("Tool")
    customer = _text("Customer")
    target = _text("Payment or record")
    thread = _text("Thread")
    batch = _text("Batch")
    state = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((state.value, words(state)) for state in State)]
    )
    amount = _text("Amount", "25.50, > £100")
    since = _text("Staged from", "1 Mar, 7 days ago")
    until = _text("Staged until", "yesterday")

    def __init__(self, query: Any, person: User, config: Config) -> None:
        super().__init__(query)
        self.person, self.config = person, config
        self.tabs = tabs_for(person, config)
        self.typed = {name: query[name] for name in self.fields if query.get(name, "").strip()}
        if _LOOKING_FOR_ONE.isdisjoint(self.typed):
            self.tabs = [tab.without_batches() for tab in self.tabs]
        self.cursor = {name: query[name] for name in CURSORS if query.get(name)}
        # A search with no tab chosen looks everywhere.
        name = self.typed.get("view", "all" if "q" in self.typed else "waiting")
        self.tab = next((tab for tab in self.tabs if tab.name == name), self.tabs[0])

    def clean_amount(self) -> Q | None:
        return self._parse("amount", typed.amount_filter)

    def clean_since(self) -> typed.Period | None:
        return self._parse("since", typed.parse_period)

    def clean_until(self) -> typed.Period | None:
        since = self.cleaned_data.get("since")
        until = self._parse("until", lambda text: typed.parse_end(text, since))
        if since and until and until.end <= since.start:
            raise forms.ValidationError("This is before the date in “Staged from”.")
        return until

    def _parse(self, name: str, parser: Callable[[str], Parsed]) -> Parsed | None:
        try:
            return parser(self.cleaned_data[name]) if self.cleaned_data[name] else None
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None

    @property
    def search_doubt(self) -> str:
        """Not an error, since the same text may also be an id or part of a title."""
        return typed.two_readings(self.typed.get("q", ""))

    @property
    def is_narrowed(self) -> bool:
        return bool(self.typed.keys() - {"view", "queue"})

    @property
    def filter_count(self) -> int:
        return len(self.typed.keys() - {"view", "queue", "q"})

    def query(self, **changes: str) -> str:
        """This selection with some changes, as the end of a URL. The same list keeps its page."""
        cursor = {} if changes.keys() & self.fields.keys() else self.cursor
        values = {name: value for name, value in (self.typed | cursor | changes).items() if value}
        if values.get("view") == "waiting" and "q" not in values:
            del values["view"]
        return f"?{urlencode(values)}" if values else ""

    @cached_property
    def visible(self) -> QuerySet[Action]:
        """All that this person may see."""
        return actions_for(self.person, self.config)

    @cached_property
    def filtered(self) -> QuerySet[Action]:
        """What the search and the filters leave, in any tab and any named queue."""
        if not self.is_valid():
            return Action.objects.none()
        given = self.cleaned_data
        exact = {name: given[name] for name in _EXACT if given[name]}
        actions = self.visible.filter(given["amount"] or Q(), **exact)
        if given["since"]:
            actions = actions.filter(created_at__gte=given["since"].start)
        if given["until"]:
            actions = actions.filter(created_at__lt=given["until"].end)
        return actions.filter(self._search(given["q"])) if given["q"] else actions

    @property
    def in_named_queue(self) -> Q:
        return Q(queue=self.typed["queue"]) if "queue" in self.typed else Q()

    @property
    def actions(self) -> QuerySet[Action]:
        return self.filtered.filter(self.tab.matches, self.in_named_queue)

    @property
    def left_to_batches(self) -> QuerySet[Action]:
        rows = self.tab.left_to_batches
        return self.filtered.filter(rows, self.in_named_queue) if rows else Action.objects.none()

    def _search(self, text: str) -> Q:
        """Past actions are found through indexes alone; live ones also by part of their text."""
        as_typed = text
        if link := re.search(r"/(?:actions|batches)/([^/?\s]+)", text):
            text = link[1]
        text = text.strip("\"'“”#\u200b\ufeff ") or text
        if re.fullmatch(r"bat_\w+", text, re.IGNORECASE):
            return Q(batch=text.lower())
        if (tool := text.lower().replace(" ", "_")) in self.config.tools:
            return Q(tool=tool)
        if agent := Agent.objects.filter(name__iexact=text).first():
            return Q(agent=agent)
        prefix, mark, rest = text.partition("_")
        spellings = {text, text.lower(), text.upper(), f"{prefix.lower()}{mark}{rest}"}
        spellings.add(f"{prefix.lower()}{mark}{rest.upper()}")
        partly = Q(id__icontains=text) | Q(title__icontains=text) | Q(target__icontains=text)
        partly |= Q(thread__icontains=text)
        live = Action.objects.filter(LIVE, partly | Q(customer__pk__icontains=text))
        labelled = Action.objects.filter(
            LIVE, personal__metadata__icontains=json.dumps(as_typed, ensure_ascii=False)
        )
        keyed = ActionPersonal.objects.filter(idempotency_key=as_typed)[:MAX_FOUND_BY_KEY]
        ids = live.values_list("id").union(labelled.values_list("id"), keyed.values_list("action"))
        found = (
            Q(id__in=[*spellings, *(id for (id,) in ids)])
            | on_target(*spellings)
            | Q(customer__in=spellings)
            | (Q(thread__in={as_typed, text}) & ~Q(thread=""))
            | (Q(reference__in=spellings) & ~Q(reference=""))
        )
        with suppress(ValueError):
            return found | typed.amount_filter(text)
        with suppress(ValueError):
            start, end = typed.parse_period(text)
            # On its own a period is one seek. Joined to the rest, it would be a scan back to it.
            if not self.visible.filter(found).exists():
                return Q(created_at__gte=start) & (Q(created_at__lt=end) if end > start else Q())
        return found
