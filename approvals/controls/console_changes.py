"""What admins agreed to in the console, and whether a file from a shell would undo it."""

import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from django.utils import timezone

from approvals.audit.record import record
from approvals.config import blocks
from approvals.models import ConfigVersion
from approvals.models.proposals import ConfigProposal, ConfigProposalQuerySet
from approvals.values.actors import Actor
from approvals.values.errors import Conflict, Invalid, NotFound
from approvals.values.redaction import is_storable
from approvals.values.visible import visible

MAX_NAMED_TABLES = 10

# By table, such as `rules "Large refunds"`, and then by key.
Settings = dict[tuple[str, str], Any]
# It decides between two rules that name different queues.
_ORDER = ("the order of the rules", "")


class WouldUndo(Conflict):
    def __init__(self, file_name: str, undone: dict[str, ConfigVersion]) -> None:
        lines = [
            f"  {visible(table)}: version {one.number}, by {one.proposed_by} and {one.applied_by}"
            for table, one in undone.items()
        ]
        if (more := len(lines) - MAX_NAMED_TABLES) > 0:
            lines[MAX_NAMED_TABLES:] = [f"  and {more:,} more"]
        file_name = file_name or "FILE"
        advice = (
            "Nothing was applied. Bring these into the file with "
            f"`secondkey config pull {file_name}`. If you do mean to replace them, run "
            f"`secondkey config apply {file_name} --undo-console-changes`."
        )
        heading = f"{file_name} would undo what was changed in the console:"
        super().__init__("would_undo", "\n".join([heading, *lines, advice]))


def refuse_undoing(text: str, file_name: str) -> None:
    versions = ConfigVersion.objects.defer("stored").order_by("number")
    agreed = list(versions.exclude(proposed_by=""))
    if not agreed:
        return
    # Each version is read as a result, and again as the base of the next.
    settings = lru_cache(maxsize=2)(_settings)
    now, wanted = _settings(versions.reverse()[0].source), _settings(text)
    shell, undone = last_from_a_shell(), {}
    for version in agreed:
        before = settings(versions.get(number=version.number - 1).source)
        after = settings(version.source)
        # Once a file has taken a change in, only going back on it suggests an older file.
        is_in_a_file = shell is not None and shell.number > version.number
        for key in before | after:
            was, agreed_to, stands, asked = _compared(key, before, after, now, wanted)
            is_undone = asked == was if is_in_a_file else asked != agreed_to
            if was != agreed_to == stands and is_undone:
                undone[key[0]] = version
    if undone:
        raise WouldUndo(file_name, undone)


def pulled(text: str) -> str:
    """A file's text, with what is in force. Its own edits that were never applied are kept."""
    versions = ConfigVersion.objects.defer("stored").order_by("number")
    newest, shell = versions.last(), last_from_a_shell()
    if newest is None or shell is None:
        raise NotFound("not_found", "No configuration is in force, so there is nothing to pull.")
    if not text.strip() or (is_storable(text) and versions.filter(source=text).exists()):
        return newest.source
    instead = "Nothing was written. Print the text in force with `secondkey config show`."
    try:
        tomllib.loads(text)
        merged = blocks.merged(shell.source, text, newest.source)
        tomllib.loads(merged)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"The file, or the two put together, is not valid TOML: {error}"
        raise Invalid("invalid_configuration", f"{problem}. {instead}") from None
    except blocks.BothChanged as table:
        problem = f"The file and the console have both changed {visible(str(table))}"
        raise Conflict("both_changed", f"{problem}. {instead}") from None
    return merged


def made_on(text: str) -> ConfigVersion | None:
    """The version in force, if only the console has changed it since this text was in force."""
    shell = last_from_a_shell()
    since = ConfigVersion.objects.defer("stored").filter(number__gte=shell.number if shell else 0)
    versions = list(since.order_by("number"))
    return versions[-1] if any(one.source == text for one in versions[:-1]) else None


def last_from_a_shell() -> ConfigVersion | None:
    return ConfigVersion.objects.defer("stored").filter(proposed_by="").order_by("number").last()


def overtake(proposals: ConfigProposalQuerySet, why: str, *, by: Actor) -> None:
    for proposal in proposals.waiting():
        close(proposal, ConfigProposal.Outcome.OVERTAKEN, by=by, answer=why)


def close(proposal: ConfigProposal, outcome: str, *, by: Actor, answer: str = "") -> None:
    """Under the caller's exclusive lock."""
    proposal.outcome, proposal.answer = outcome, answer
    proposal.closed_by, proposal.closed_at = by.name, timezone.now()
    proposal.save(update_fields=["outcome", "answer", "closed_by", "closed_at"])
    detail = {
        "proposal": proposal.pk,
        "proposed_by": proposal.proposed_by.username,
        "digest": proposal.digest,
    }
    personal = {"reason": answer} if answer else None
    record(f"config.{outcome}", actor=by, detail=detail, personal=personal)


def _settings(text: str) -> Settings:
    written = tomllib.loads(text)
    order = {_ORDER: [rule["name"] for rule in written.get("rules", ())]}
    return order | {
        (table, key): value for table, values in _tables(written) for key, value in values.items()
    }


def _compared(key: tuple[str, str], *texts: Settings) -> list[Any]:
    """What each text says. Of the rules' order, only as far as they have the same rules."""
    if key != _ORDER:
        return [settings.get(key) for settings in texts]
    shared = set.intersection(*(set(settings[key]) for settings in texts))
    return [[name for name in settings[key] if name in shared] for settings in texts]


def _tables(written: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for section, held in written.items():
        if isinstance(held, list):
            yield from ((f'{section} "{entry["name"]}"', entry) for entry in held)
        elif isinstance(held, dict):
            inner = {name: table for name, table in held.items() if isinstance(table, dict)}
            yield from ((f"{section}.{name}", table) for name, table in inner.items())
            yield section, {key: value for key, value in held.items() if key not in inner}
