"""The conversation behind one write, or behind all the writes of a thread."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from approvals.agents.transcripts import transcript_of
from approvals.config.active import version
from approvals.models import Action, Event
from approvals.models.threads import Transcript
from console.views.review.conversation.mentions import Mention, mentions_in
from console.views.review.conversation.sources import Sources, Traced
from console.views.review.conversation.turns import MAX_MARKS, Turn, turns_of
from console.views.review.values import Reader

MAX_MARKED_VALUES = 60
MAX_TRACED_IDS = 100


@dataclass(frozen=True)
class Ids:
    traced: list[Traced]
    untraced: int

    @property
    def found(self) -> list[tuple[str, list[str]]]:
        """Each source with its ids."""
        by_source = defaultdict(list)
        for each in self.traced:
            if each.source:
                by_source[each.source].append(each.id)
        return list(by_source.items())

    @property
    def missing(self) -> list[str]:
        return [each.id for each in self.traced if not each.source]


@dataclass
class Conversation:
    # Of one thread, and at least one.
    actions: Sequence[Action]
    # The version that the page had when it was opened, as the browser gives it back.
    opened_with: str = ""

    @cached_property
    def transcript(self) -> Transcript | None:
        return transcript_of(self.actions[0])

    @property
    def version(self) -> str:
        return str(self.transcript.version if self.transcript else 0)

    @property
    def has_changed(self) -> bool:
        return self.opened_with not in ("", self.version)

    @cached_property
    def turns(self) -> list[Turn]:
        messages = self.transcript.messages if self.transcript else []
        return turns_of(messages, self._values[:MAX_MARKED_VALUES])

    @property
    def marks(self) -> int:
        return sum(turn.marks for turn in self.turns)

    @property
    def is_partly_marked(self) -> bool:
        return self.marks == MAX_MARKS or len(self._values) > MAX_MARKED_VALUES

    @cached_property
    def decisions(self) -> list[Event]:
        """Those that were made with a transcript on the screen."""
        decided = [it.id for it in self.actions if it.thread or not it.personal_part]
        kinds = ("action.approval_given", "action.rejected")
        events = Event.objects.filter(action_id__in=decided, type__in=kinds).order_by("id")
        return [event for event in events if "transcript" in event.detail]

    @property
    def is_erased(self) -> bool:
        return not self.transcript and bool(self.decisions)

    @property
    def decided_on_another(self) -> list[Event]:
        now = self.transcript and self.transcript.digest
        return [it for it in self.decisions if now and it.detail["transcript"]["digest"] != now]

    def ids_of(self, action: Action) -> Ids:
        ids = [mention for mention in self._mentions[action.id] if mention.is_id]
        tool = version(action.config_id).tools.get(action.tool)
        sources = Sources(action, tool, self.transcript.messages if self.transcript else [])
        traced = [sources.trace(id) for id in ids[:MAX_TRACED_IDS]]
        return Ids(traced, len(ids) - len(traced))

    @cached_property
    def _mentions(self) -> dict[str, list[Mention]]:
        found = {}
        for action in self.actions:
            config = version(action.config_id)
            reader = Reader.of(config, action.tool, action.currency, action.facts)
            found[action.id] = mentions_in(action, config.tools.get(action.tool), reader)
        return found

    @cached_property
    def _values(self) -> list[Mention]:
        every = dict.fromkeys(mention for some in self._mentions.values() for mention in some)
        return sorted(every, key=lambda mention: not mention.is_id)
