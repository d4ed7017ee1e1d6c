"""Look a write up by its tool's own `follow` and `done_when`, where its connector cannot."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from approvals.config.active import version
from approvals.config.expressions import NotEvaluable, facts_used, holds, variables_used
from approvals.config.resolved import Config
from approvals.connectors.deadline import within
from approvals.connectors.protocol import Outcome, Refused, Status, Unavailable
from approvals.lifecycle.payload import call_for
from approvals.models import Action
from approvals.providers import calling
from approvals.providers.declared import is_done
from approvals.providers.gathering import Gathering, arguments_from, variables_for, with_sources
from approvals.providers.reading import about_result
from approvals.tools.definition import Tool
from approvals.tools.facts import MAX_FACTS_TIME, Follow, known_in
from approvals.values.states import IN_FLIGHT, State

# With nothing to read it back by, a person is then asked to find out how it ended.
MAX_TIME_UNCONFIRMED = timedelta(days=3)


def look_up(action: Action, config: Config) -> Outcome | None:
    """None if nothing shows what became of it. Raises `Unavailable`."""
    if action.tool not in config.tools:
        config = version(action.config_id)
    tool = config.tools[action.tool]
    # An erased action lacks what its reads would be asked with.
    if not action.first_sent_at or not action.personal_part:
        return None
    # Only a reference ties what is read to this very write, unless the provider has accepted it.
    if (follow := tool.follow) and (
        action.reference or (action.state == State.SUBMITTED and not _needs_reference(follow))
    ):
        return _followed(action, tool, follow, config)
    if action.state not in (State.UNKNOWN, State.SUBMITTED):
        return None
    if tool.done_when and _is_done(action, tool, config) and not _has_rival(action, tool):
        return Outcome("succeeded", message="The provider's records show that it is done.")
    is_awaited = action.state == State.SUBMITTED and tool.submitted_when
    if is_awaited and timezone.now() - action.first_sent_at < MAX_TIME_UNCONFIRMED:
        return Outcome("submitted")
    return None


def _needs_reference(follow: Follow) -> bool:
    return any("reference" in variables_used(source) for source in follow.arguments.values())


def _followed(action: Action, tool: Tool, follow: Follow, config: Config) -> Outcome | None:
    customer = action.customer_id or ""
    variables = variables_for(tool, action.arguments, action.facts, customer, action.thread)
    variables["reference"] = action.reference
    try:
        arguments = arguments_from(follow.arguments, variables)
        result = calling.reader(config).for_fact(follow.read, arguments, customer)
        variables |= about_result(result)
        failed = bool(follow.failed_when) and holds(follow.failed_when, variables)
        succeeded = holds(follow.succeeded_when, variables)
    except NotEvaluable as error:
        raise Unavailable(f"its follow could not be evaluated: {error}") from None
    except Refused:
        return None
    if failed and succeeded:
        raise Unavailable("by its follow, it has both succeeded and failed")
    # A status that the tool does not name reopens nothing.
    if not (failed or succeeded) and action.state != State.SUBMITTED:
        raise Unavailable("by its follow, it has neither succeeded nor failed")
    status: Status = "failed" if failed else "succeeded" if succeeded else "submitted"
    fields = result if isinstance(result, dict) else {"result": result}
    message = "The provider accepted it, and later reported that it failed." if failed else ""
    return Outcome(status, action.reference, message, fields)


def _is_done(action: Action, tool: Tool, config: Config) -> bool:
    """On fresh facts alone. The write itself may well make the connector's own check refuse."""
    used = facts_used(tool.done_when)
    needed = with_sources(tool, used)
    used |= facts_used(*(source for name in needed for source in tool.facts[name].expressions))
    own = {}
    if used - needed:
        checked = calling.connectors_view(config, action.connector, call_for(action, config))
        own = known_in(checked.facts) if checked else {}
    read = calling.reader(config).for_fact
    gathering = Gathering(
        tool, action.arguments, action.customer_id or "", read, own, thread=action.thread
    )
    with within(MAX_FACTS_TIME):
        gathering.gather(needed)
    if is_done(gathering):
        return True
    if (lack := gathering.first_gap(needed)) and lack[1].may_pass:
        raise Unavailable(f"the fact {lack[0]} could not be read. {lack[1].cause}")
    return False


def _has_rival(action: Action, tool: Tool) -> bool:
    """Whether another of our writes may be the one that made `done_when` true."""
    rivals = Action.objects.filter(
        Q(state__in=IN_FLIGHT) | Q(state=State.SUCCEEDED, finished_at__gte=action.first_sent_at),
        tool=action.tool,
        target=action.target,
        first_sent_at__isnull=False,
    )
    if not action.target or "arguments" in variables_used(tool.done_when):
        rivals = rivals.filter(fingerprint=action.fingerprint)
    return rivals.exclude(id=action.id).exists()
