"""Where an action stands, and what this person can do about it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from approvals.audit.wording import describe
from approvals.batches.visibility import batches_for
from approvals.config.resolved import Config
from approvals.lifecycle.deciding import teamwork, undoing
from approvals.lifecycle.deciding.amending import can_amend
from approvals.lifecycle.deciding.editing import why_not_editable
from approvals.models import Action, Approval, Attempt, Event, Remark, Role, User
from approvals.models.batches import Batch, BatchRow
from approvals.models.decisions import on_request
from approvals.policy import authority
from approvals.policy.duplicates import request_of
from approvals.policy.quorum import Quorum, teams_counted
from approvals.policy.seats import Seat
from approvals.policy.thread_order import waits_in_thread
from approvals.policy.visibility import actions_for, hidden_queues, may_work_on, visible_to
from approvals.policy.warnings import needs_reason
from approvals.tools.definition import Tool
from approvals.values.errors import Refusal
from approvals.values.states import WAITING, State
from approvals.values.teams import in_words
from console.views.review import summary
from console.views.review.flags import preset_reason, who_cannot
from console.views.review.threads import Thread

MAX_EARLIER_DECISIONS = 5
MAX_EVENTS = 300
_SAID = ("reason", "question", "answer", "note", "message")
_THREAD = (Remark.Kind.QUESTION, Remark.Kind.ANSWER)
_VERDICTS = (Remark.Kind.REJECTION, Remark.Kind.SETTLEMENT)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]


def _wording(event: Event) -> tuple[str, list[str]]:
    return describe(event), [text for key in _SAID if (text := event.personal_detail.get(key))]


@dataclass
class Standing:
    action: Action
    viewer: User
    config: Config

    @property
    def tool(self) -> Tool | None:
        return self.config.tools.get(self.action.tool)

    @cached_property
    def consequence(self) -> str:
        action = self.action
        if not self.tool or not action.personal_part:
            return action.title
        return self.tool.consequence_for(action.arguments, action.facts, action.money)

    @cached_property
    def guidance(self) -> dict[str, Any] | None:
        """As it reads today, since it is for whoever decides today."""
        return summary.guidance(self.tool.guidance) if self.tool and self.tool.guidance else None

    @cached_property
    def batch(self) -> Batch | None:
        id = self.action.batch_id
        return batches_for(self.viewer, self.config).filter(id=id).first() if id else None

    @cached_property
    def row_number(self) -> int | None:
        staged = BatchRow.objects.filter(status=BatchRow.Status.STAGED)
        rows = staged.filter(action=request_of(self.action.pk))
        return rows.values_list("number", flat=True).first()

    @property
    def is_waiting(self) -> bool:
        return self.action.state in WAITING

    @cached_property
    def holder(self) -> User | None:
        return teamwork.holder(self.action)

    @property
    def can_claim(self) -> bool:
        return self.viewer.decides and teamwork.is_workable(self.action)

    @property
    def is_senior(self) -> bool:
        return self.viewer.has_role(Role.SENIOR)

    @property
    def colleagues(self) -> list[User]:
        people = self._panel.people
        return [one for one in people if may_work_on(one, self.action.queue, self.config)]

    @cached_property
    def _panel(self) -> authority.Panel:
        return authority.Panel(authority.deciders(), [self.action], self.config)

    @cached_property
    def why_not(self) -> Refusal | None:
        return authority.why_not(self.viewer, self.action, self.config) if self.is_waiting else None

    @cached_property
    def who_can(self) -> list[User]:
        return self._panel.who_can(self.action)

    @cached_property
    def seats(self) -> list[Seat]:
        """Those from which the viewer can approve it: their own, and of people whom they cover."""
        seats = self._panel.seats.get(self.viewer.pk, []) if self.can_approve else []
        return [seat for seat in seats if not self._panel.why_not_as(seat, self.action)]

    @cached_property
    def quorum(self) -> Quorum:
        return Quorum.of(self.action, map(teams_counted, self.approvals))

    @property
    def confined_to(self) -> str:
        return in_words(self.config.teams_of(self.action.queue))

    @cached_property
    def approvals(self) -> list[Approval]:
        standing = self.action.approvals.filter(voided_at=None)
        return list(standing.select_related("person", "on_behalf_of").order_by("given_at"))

    @cached_property
    def who_cannot(self) -> dict[User, str]:
        return who_cannot(self.action, self.config)

    @property
    def approvals_left(self) -> int:
        return self.action.approvals_needed - len(self.approvals)

    @property
    def nobody_can(self) -> bool:
        return not self._panel.can_finish(self.action)

    @property
    def can_approve(self) -> bool:
        return self.action.state == State.PENDING and not self.why_not

    @property
    def needs_reason(self) -> bool:
        return needs_reason(self.action.warnings)

    @property
    def can_amend(self) -> bool:
        return can_amend(self.action, self.config)

    @property
    def can_edit(self) -> bool:
        return self.is_waiting and not why_not_editable(self.action, self.tool)

    @property
    def too_few_others(self) -> bool:
        """Whether it would lack approvers without this person, with all approvals given afresh."""
        others = [one for one in self._panel.people if one != self.viewer]
        able = [one.teams for one in others if not self._panel.unfit(Seat(one), self.action)]
        return not Quorum.of(self.action, able).is_met

    @cached_property
    def undos(self) -> list[Action]:
        return [] if self.action.irreversible else undoing.undos_of(self.action)

    @cached_property
    def _to_undo(self) -> Action | None:
        if self.action.irreversible:
            return None
        return undoing.in_force_through(self.action, self.undos)

    @property
    def is_restored(self) -> bool:
        return bool(self.undos and self._to_undo)

    @property
    def why_no_undo(self) -> str:
        return undoing.why_no_undo(self._to_undo, self.config) if self._to_undo else ""

    @property
    def can_undo(self) -> bool:
        return bool(self._to_undo and self.viewer.decides and not self.why_no_undo)

    @property
    def in_cancel_window(self) -> bool:
        return bool(
            self.action.hold and self.action.run_after and self.action.run_after > timezone.now()
        )

    @property
    def waits_in_thread(self) -> bool:
        return waits_in_thread(self.action)

    @property
    def awaited_predecessor(self) -> Action | None:
        return None if self.waits_in_thread else self.action.waits_for

    @property
    def can_stop(self) -> bool:
        action = self.action
        is_held = action.paused_at or action.waits_for_id or action.error or action.attention
        has_time = self.in_cancel_window or is_held or action.in_line
        return bool(action.state == State.APPROVED and has_time and self.viewer.decides)

    @cached_property
    def troubled_attempts(self) -> list[Attempt]:
        """Every attempt, unless there was just one and it went well."""
        action = self.action
        went_well = action.attempt_count == 1 and action.state not in (State.UNKNOWN, State.FAILED)
        return [] if went_well or not action.attempt_count else list(action.attempts.all())

    @property
    def can_look_up(self) -> bool:
        sent = self.action.is_in(State.UNKNOWN, State.SUBMITTED, State.SUCCEEDED, State.FAILED)
        return sent and self.viewer.decides and self.action.first_sent_at is not None

    @property
    def can_acknowledge(self) -> bool:
        answered = self.action.done or self.action.state == State.SUBMITTED
        return bool(self.action.attention and answered and self.viewer.decides)

    @property
    def opens_a_file(self) -> bool:
        connector = self.config.connectors.get(self.action.connector)
        return bool(connector and connector.has_attachments and self.action.personal_part)

    @cached_property
    def remarks(self) -> list[Remark]:
        """A request and its amendments have one conversation."""
        remarks = Remark.objects.filter(on_request(request_of(self.action.pk)))
        visible = visible_to(self.viewer, self.config, through="action")
        return list(remarks.filter(visible).select_related("author"))

    @property
    def thread(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.kind in _THREAD]

    @property
    def notes(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.kind == Remark.Kind.NOTE]

    @property
    def lowerings(self) -> list[Remark]:
        """An edit's reason is shown with the edit."""
        reasons = [remark for remark in self.remarks if remark.kind == Remark.Kind.AMENDMENT]
        return [remark for remark in reasons if not remark.action.superseded_by.edited]

    @property
    def verdicts(self) -> list[Remark]:
        said = [r for r in self.remarks if r.kind in _VERDICTS and r.action_id == self.action.pk]
        return [remark for remark in said if remark.text != self.reject_reason]

    @property
    def reject_reason(self) -> str:
        return preset_reason(self.action)

    @cached_property
    def earlier(self) -> list[tuple[Action, str]]:
        """The latest other actions for this customer, each with why it was rejected, if it was."""
        action = self.action
        if not action.customer_id and not action.target:
            return []
        same = Q(customer=action.customer_id) if action.customer_id else Q(target=action.target)
        others = actions_for(self.viewer, self.config).filter(same).exclude(pk=action.pk)
        others = others.select_related("decided_by")
        latest = others.order_by("-created_at", "-id")[:MAX_EARLIER_DECISIONS]
        return [(other, preset_reason(other)) for other in latest]

    @property
    def some_are_hidden(self) -> bool:
        """Whether `earlier` may be incomplete. It says nothing of this customer."""
        return bool(hidden_queues(self.viewer, self.config))

    @property
    def _events(self) -> QuerySet[Event]:
        events = Event.objects.filter(action_id=self.action.pk).exclude(type="call.status")
        return events.order_by("-at", "-id")

    @cached_property
    def _latest_events(self) -> list[Event]:
        return list(self._events.select_related("personal")[:MAX_EVENTS])

    @property
    def timeline(self) -> list[dict[str, Any]]:
        """Oldest first. Events in a row that read the same, like look-ups, are told once."""
        entries = []
        for (sentence, said), run in groupby(reversed(self._latest_events), _wording):
            events = list(run)
            entries.append(
                {"event": events[-1], "times": len(events), "sentence": sentence, "said": said}
            )
        return entries

    @property
    def timeline_is_cut(self) -> bool:
        return len(self._latest_events) == MAX_EVENTS

    @cached_property
    def terms(self) -> str:
        """Changes whenever approving would mean something other than what the person has read."""
        action = self.action
        needs = (action.confirm, action.hold, self.approvals_left, self.can_approve)
        seats = self.seats if self.viewer.deputy_until else []
        transcript = Thread(action, self.viewer).transcript_version
        return _digest(self.consequence, action.state, action.warnings, needs, seats, transcript)

    @cached_property
    def version(self) -> str:
        """Changes whenever the page would."""
        action = self.action
        last_event = self._events.values_list("pk", flat=True).first()
        moments = [action.updated_at, action.facts_at, action.paused_at]
        moments += [undo.updated_at for undo in self.undos]
        moments += [first.updated_at for first in (action.waits_for, action.after) if first]
        if action.target and action.is_open:
            on_target = Action.objects.filter(target=action.target)
            moments += on_target.aggregate(Max("updated_at")).values()
        thread = Thread(action, self.viewer).version
        return _digest(self.terms, last_event, moments, self.holder, action.attention, thread)
