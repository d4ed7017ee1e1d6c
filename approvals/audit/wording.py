"""One plain sentence for each event. It uses the permanent part only, so it outlives an erasure."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from django.utils.timezone import localtime

from approvals.models import Event
from approvals.values.money import Money

Detail = Mapping[str, Any]

_SYSTEM_NAMES = {"policy": "Policy", "worker": "A worker"}


def describe(event: Event) -> str:
    sentence = SENTENCES.get(event.type)
    try:
        template = sentence(event.detail) if callable(sentence) else sentence
        if template:
            return template.format_map(_Words(event))
    except (KeyError, TypeError, ValueError):
        pass  # An event from another version may lack a detail that its sentence needs.
    return f"{who(event)}: {event.type.replace('.', ' ').replace('_', ' ')}."


def who(event: Event) -> str:
    if event.actor_kind == "system":
        return _SYSTEM_NAMES.get(event.actor, "Secondkey")
    if event.actor_kind == "shell":
        return "Someone at the command line"
    return "Someone" if event.actor_kind == "anonymous" else event.actor


def money_in(detail: Detail) -> Money | None:
    amount, currency, exponent = map(detail.get, ("amount", "currency", "exponent"))
    if isinstance(amount, int) and isinstance(exponent, int) and currency:
        return Money(amount, currency, exponent)
    return None


class _Words(dict[str, str]):
    """A sentence's blanks: the event's labels and details. `{code_}` is the code in words."""

    def __init__(self, event: Event) -> None:
        labels = {"agent": event.agent, "tool": event.tool, "target": event.target}
        super().__init__(labels, who=who(event), customer=event.customer)
        self.detail = event.detail
        if "acting_for" in self.detail:
            self["who"] += f" (for {self.detail['acting_for']})"
        if "on_behalf_of" in self.detail:
            self["who"] += f" (covering for {self.detail['on_behalf_of']})"

    def __missing__(self, name: str) -> str:
        value = self.detail[name.removesuffix("_")]
        if isinstance(value, list):
            return ", ".join(map(str, value)) or "none"
        if isinstance(value, int) and not isinstance(value, bool):
            return f"{value:,}"
        return str(value).replace("_", " ") if name.endswith("_") else str(value)


def _with(field: str, template: str, otherwise: str) -> Callable[[Detail], str]:
    return lambda detail: template if detail.get(field) else otherwise


def _staged(detail: Detail) -> str:
    what = "an amendment" if detail.get("amends") else "an undo" if detail.get("undo_of") else ""
    what = "an edit" if detail.get("edited") else what
    needs = {0: "no approval", 1: "one approval"}.get(
        detail["approvals_needed"], "{approvals_needed} approvals"
    )
    needs += " (teams: {required_teams})" if detail.get("required_teams") else ""
    needs += " and comes after {after}" if detail.get("after") else ""
    needs += ", as a row of the batch {batch}" if detail.get("batch") else ""
    return f"{{who}} staged {f'{what}, ' if what else ''}“{{title}}”, which needs {needs}."


def _outcome(by_provider: str, by_person: str) -> Callable[[Detail], str]:
    def sentence(detail: Detail) -> str:
        words = by_person if detail.get("source") == "person" else by_provider
        if detail.get("source") == "lookup":
            words += ", as a look-up showed"
        if detail.get("reference"):
            return words + " (reference {reference})."
        return words + (" ({code_})." if detail.get("code") else ".")

    return sentence


def _succeeded(detail: Detail) -> str:
    by_hand = detail.get("source") == "hand"
    return _outcome(
        "{who} recorded that they carried it out" if by_hand else "The provider completed it",
        "{who} settled it as done",
    )(detail)


def _failed(detail: Detail) -> str:
    if detail.get("source") == "hand":
        return "{who} recorded that it could not be carried out."
    unsent = detail.get("source") == "check"
    return _outcome(
        "It failed its last check, so nothing was sent" if unsent else "It failed at the provider",
        "{who} settled it as not having happened",
    )(detail)


def _person_updated(detail: Detail) -> str:
    if not detail.get("active"):
        return "{who} changed the access of {person}, who is now deactivated."
    teams = "; teams: {teams}" if detail.get("teams") else ""
    return f"{{who}} changed the access of {{person}} (roles now: {{roles}}{teams})."


def _cover_named(detail: Detail) -> str:
    ends = (localtime(datetime.fromisoformat(detail[at])) for at in ("starts_at", "ends_at"))
    since, until = (f"{at.day} {at:%b %Y, %H:%M %Z}" for at in ends)
    return f"{{who}} named {{deputy}} as their deputy from {since} until {until}."


def _pause(verb: str) -> Callable[[Detail], str]:
    return _with("name", f"{{who}} {verb} the {{scope}} {{name}}.", f"{{who}} {verb} everything.")


SENTENCES: dict[str, str | Callable[[Detail], str]] = {
    "action.staged": _staged,
    "action.replayed": "{who} sent the same request again and got this action back.",
    "action.approval_given": lambda detail: (
        "{who} approved it with the batch {batch}."
        if detail.get("batch")
        else "{who} approved it in bulk."
        if detail.get("bulk")
        else "{who} approved it."
    ),
    "action.approval_voided": _with(
        "on_behalf_of",
        "The approval by {person} for {on_behalf_of} no longer counts ({code_}).",
        "The approval by {person} no longer counts ({code_}).",
    ),
    "action.approved": _with(
        "approvers", "It has the approvals it needs, from {approvers}.", "It is cleared to run."
    ),
    "action.reassessed": "It was assessed again, under configuration {config_version}.",
    "action.returned": _with(
        "newly_flagged",
        "It went back to the queue, since it no longer passes these checks: {newly_flagged}.",
        "It went back to the queue, since its approvals no longer suffice.",
    ),
    "action.rejected": _with(
        "reason_code", "{who} rejected it ({reason_code_}).", "{who} rejected it."
    ),
    "action.asked": _with(
        "carried_from",
        "The open question was carried over from {carried_from}.",
        "{who} asked the agent a question.",
    ),
    "action.refresh_failed": "The facts could not be read again ({code_}).",
    "action.answered": "{who} answered the question.",
    "action.cancelled": _with("code", "{who} cancelled it ({code_}).", "{who} cancelled it."),
    "action.expired": "It expired, and nothing was sent.",
    "action.superseded": _with(
        "edited",
        "{who} edited {edited}, and so replaced it with {superseded_by}.",
        "{who} replaced it with {superseded_by}.",
    ),
    "action.escalated": "It was escalated, having waited too long.",
    "action.stalled": "It was flagged as stalled.",
    "action.executing": "{who} began attempt {attempt}.",
    "action.offered": "It is ready for a person to carry out in {connector}.",
    "action.sent": lambda detail: (
        "{who} took it, to carry it out by hand in {connector}."
        if "separate_taker" in detail
        else "Attempt {attempt} was sent to {connector}."
    ),
    "action.released": lambda detail: (
        "{who} handed it back untouched."
        if detail["code"] == "handed_back"
        else "Attempt {attempt} had no effect ({code_}), so it will be tried again."
    ),
    "action.unknown": "The outcome of attempt {attempt} is unknown ({code_}).",
    "action.submitted": _outcome(
        "The provider accepted it and has not finished", "{who} marked it as accepted"
    ),
    "action.succeeded": _succeeded,
    "action.failed": _failed,
    "action.looked_up": lambda detail: {
        "no_answer": "{who} looked it up, and the provider did not answer.",
        "unproven": "{who} looked it up, and nothing shows whether it happened.",
        "absent": "{who} looked it up, and the provider had no trace of it.",
    }.get(detail["answer"], "{who} looked it up, and the provider has it as {answer_}."),
    "action.late_answer": "A late answer to attempt {attempt} arrived: {outcome_}.",
    "action.held_up": "It is held up ({code_}).",
    "action.turn_came": "It no longer waits for {after}, which has succeeded.",
    "action.turn_came_in_thread": "It no longer waits for {earlier}, staged earlier in its thread.",
    "action.acknowledged": "{who} marked it as dealt with.",
    "action.claimed": "{who} claimed it.",
    "action.unclaimed": "{who} released the claim of {person}.",
    "action.assigned": "{who} assigned it to {person}.",
    "action.noted": "{who} added a note.",
    "action.document_opened": _with(
        "path", "{who} opened the document {path}.", "{who} opened the document."
    ),
    "batch.received": "{who} sent the batch {target} of {tool} (rows: {rows}).",
    "batch.replayed": "{who} sent the same batch again and got {target} back.",
    "batch.checked": "The batch {target} was checked (staged: {staged}, refused: {refused}).",
    "batch.approved": "{who} approved the clean rows of the batch {target} (rows: {rows}).",
    "batch.rejected": "{who} rejected the clean rows of the batch {target} (rows: {rows}).",
    "batch.decision_applied": (
        "The decision of {person} on the batch {target} was applied "
        "(rows: {applied}, left out: {skipped})."
    ),
    "batch.decision_refused": "{who} tried to {decision} {target} and was refused ({code_}).",
    "batch.stopped": "{who} stopped the batch {target}.",
    "batch.finished": "Every row of the batch {target} has ended.",
    "batch.downloaded": "{who} downloaded the outcome of the batch {target} as {format}.",
    "upload.read": "{who} uploaded a file for {tool}, to look it over (rows: {rows}).",
    "upload.confirmed": (
        "{who} confirmed an upload as the batch {batch} (rows: {rows}, left out: {left_out})."
    ),
    "upload.removed": "An upload for {tool} was removed, and staged nothing ({code_}).",
    "decision.refused": "{who} tried to {decision} it and was refused ({code_}).",
    "call.refused": "A call by {agent} was refused ({code_}).",
    "call.previewed": "{who} asked what {tool} would do, and staged nothing.",
    "call.read": lambda detail: (
        "{who} read with {tool}."
        if detail.get("outcome") == "ok"
        else "{who} tried to read with {tool} and was refused ({outcome_})."
    ),
    "call.status": "{who} checked the status and saw something new.",
    "call.menu": "{who} listed its tools.",
    "call.counted": "Throttled or unauthenticated calls in one minute: {total}.",
    "transcript.stored": "{who} supplied version {version} of a transcript (messages: {messages}).",
    "token.minted": "{who} minted a token for customer {customer}.",
    "agent.created": "{who} added the agent {agent} (grants: {grants}).",
    "agent.updated": "{who} changed the agent {agent} (grants now: {grants}).",
    "agent.key_issued": "{who} issued {agent} a key ending in {key_hint}.",
    "agent.key_revoked": "{who} revoked a key of {agent}.",
    "agent.revoked": "{who} revoked the agent {agent}.",
    "agent.permit_given": _with(
        "tools",
        "{who} let {person} ask in the console for {tools}.",
        "{who} let {person} connect applications to {agent}.",
    ),
    "agent.permit_withdrawn": _with(
        "tools",
        "{who} stopped {person} from asking in the console for {tools}.",
        "{who} stopped {person} from connecting applications to {agent}.",
    ),
    "connection.made": "{who} connected an application at {destination} to {agent}.",
    "connection.ended": "{who} ended the connection of {person} at {destination} ({code_}).",
    "config.applied": _with(
        "proposed_by",
        "{who} put configuration {version} in force, as {proposed_by} had proposed.",
        "{who} applied configuration {version}.",
    ),
    "config.proposed": "{who} proposed a change to configuration {base} (proposal {proposal}).",
    "config.agreed": "{who} agreed to proposal {proposal}, by {proposed_by}.",
    "config.declined": "{who} declined proposal {proposal}, by {proposed_by}.",
    "config.withdrawn": "{who} withdrew proposal {proposal}.",
    "config.overtaken": "Proposal {proposal}, by {proposed_by}, ended after another change.",
    "config.change_refused": "{who} tried to change the configuration and was refused ({code_}).",
    "tool.changed": _with(
        "new_pin",
        "{connector} changed its definition of {tool}, which is now withheld.",
        "{connector} no longer offers {tool}, which is now withheld.",
    ),
    "tool.restored": "{connector} defines {tool} as it was pinned again, so it is back in use.",
    "tool.change_accepted": "{who} accepted the new definition of {tool} from {connector}.",
    "pause.started": _pause("paused"),
    "pause.reason_added": _pause("gave another reason to pause"),
    "pause.ended": _pause("resumed"),
    "person.created": _with(
        "teams",
        "{who} added {person} (roles: {roles}; teams: {teams}).",
        "{who} added {person} (roles: {roles}).",
    ),
    "person.updated": _person_updated,
    "cover.named": _cover_named,
    "cover.ended": "{who} ended the cover of {deputy} for {person}.",
    "person.password_set": "{who} set the password of {target}.",
    "person.second_factor_added": "{target} added a second factor.",
    "person.second_factor_removed": "{target} removed a second factor.",
    "person.second_factor_reset": "{who} reset the second factors of {target}.",
    "person.link_issued": "{who} issued {target} a link to set a password.",
    "person.single_sign_on_linked": "The account of {target} was linked to single sign-on.",
    "access.requested": "{who} asked a second admin to agree to a change for {target}.",
    "access.agreed": "{who} agreed to the change for {target}.",
    "access.declined": "{who} declined the change for {target}.",
    "access.withdrawn": "{who} withdrew the change for {target}.",
    "access.overtaken": "A change for {target} lapsed, since another was made first.",
    "access.refused": "{who} was refused a page that their roles do not allow ({route}).",
    "queue.access_refused": "{who} tried to open it from outside its queue, and was refused.",
    "access.change_refused": "{who} tried to change somebody's access and was refused.",
    "signin.succeeded": "{who} signed in.",
    "signin.failed": "A sign-in failed.",
    "signin.confirmed": "{who} confirmed who they are.",
    "signin.ended": "{who} signed out.",
    "delivery.delivered": "A message was delivered to {receiver}.",
    "delivery.given_up": "A message to {receiver} was given up on.",
    "delivery.dropped": "A message to {receiver} was dropped.",
    "delivery.retried": "{who} had a message to {receiver} sent again.",
    "delivery.test_requested": "{who} sent a test message to {receiver}.",
    "reconciliation.requested": "{who} asked for a reconciliation.",
    "reconciliation.finished": lambda detail: {
        "compared": "Reconciled with {connector} (listed: {listed}, unexplained: {unexplained}).",
        "no_list": "{connector} could not be reconciled, since it lists no effects.",
    }.get(detail["result"], "The reconciliation with {connector} failed."),
    "reconciliation.found": "Reconciliation with {connector} found a difference. {message}",
    "reconciliation.resolved": lambda detail: {
        "changed": "The difference with {connector} over {subject} has changed, and is open anew.",
        "unlisted": "{connector} no longer lists {subject}.",
    }.get(detail.get("how", ""), "The difference with {connector} over {subject} is gone."),
    "reconciliation.explained": "{who} explained the difference with {connector} over {subject}.",
    "backup.started": "{who} started a backup.",
    "audit.exported": "{who} exported the {kind} as {format}.",
    "audit.export_downloaded": "{who} downloaded an export of the {kind} as {format}.",
    "audit.verified": lambda detail: (
        "What was new in the log was verified, and found intact (events: {events})."
        if detail.get("hourly")
        else "The log was verified, and found intact (events: {events})."
    ),
    "audit.verification_failed": "The log failed verification. {problem}",
    "audit.copy_failed": "The checkpoint could not be copied outside the database.",
    "audit.copy_resumed": "Checkpoints are being copied outside the database again.",
    "audit.key_rotated": "{who} handed the log over to a new signing key.",
    "audit.key_retired": "{who} retired the earlier signing key.",
    "audit.log_started": "{who} began a new log, which cites the last checkpoint of the old one.",
    "audit.parts_erased": "Personal parts of earlier events were erased. Their digests are listed.",
    "legal_hold.placed": "{who} placed a legal hold on {subject}, for {reference}.",
    "legal_hold.released": "{who} released the legal hold on {subject}, for {reference}.",
    "retention.erased": "What was due was erased. Actions: {actions}. Events: {events}.",
    "retention.ran": "{who} erased all that was due. Actions: {actions}. Events: {events}.",
    "customer.erasure_requested": "{who} asked to erase the personal details of {customer}.",
    "customer.erasure_withdrawn": "{who} withdrew the erasure of {customer}.",
    "customer.erased": "The personal details of {customer} were erased, as {requested_by} asked.",
}
