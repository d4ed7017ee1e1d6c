"""An admin's draft. Every form and the text change this one text, and it is saved only if valid."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from approvals.audit.record import record
from approvals.config import active as versions
from approvals.config import blocks
from approvals.config.resolved import Config
from approvals.drafting import checking
from approvals.drafting.checking import Definitions
from approvals.models import ConfigVersion, User
from approvals.models.proposals import ConfigChange, ConfigDraft
from approvals.values.errors import Conflict, NotFound, Refusal


def draft_of(admin: User) -> ConfigDraft:
    """Until they save something, it is the version in force."""
    drafts = ConfigDraft.objects.select_related("base").defer("base__stored")
    return drafts.filter(author=admin).first() or _fresh(admin)


def as_seen(admin: User, *, base: int, digest: str) -> ConfigDraft:
    """The draft that a form was opened on, even if a newer version has come into force since."""
    draft = draft_of(admin)
    if is_empty(draft):
        earlier = ConfigVersion.objects.defer("stored").filter(number=base).first() or draft.base
        draft = ConfigDraft(author=admin, base=earlier, text=tidy(earlier.source))
    if draft.digest != digest:
        raise Conflict(
            "changed",
            "Your draft has changed since this page was opened, perhaps in another tab. Nothing "
            "was saved. Copy what you need from here, and open the page again.",
        )
    return draft


def edited(draft: ConfigDraft, text: str, definitions: Definitions | None = None) -> ConfigDraft:
    """A copy that is not saved. `definitions` add to those that it has."""
    known = checking.definitions_of(draft)
    for connector, found in (definitions or {}).items():
        known[connector] = known.get(connector, {}) | found
    stored = checking.beyond(known, versions.version(draft.base_id))
    return ConfigDraft(author=draft.author, base=draft.base, text=tidy(text), definitions=stored)


def save(draft: ConfigDraft) -> Config:
    with refusals_recorded(draft.author, checking.ShellOnly):
        config = checking.resolved(draft)
    # The definition of a tool that was taken out again is no part of the change.
    draft.definitions = checking.beyond(checking.pinned_in(config), versions.version(draft.base_id))
    if is_empty(draft):
        discard(draft.author)
    else:
        draft.save()
    return config


def discard(admin: User) -> None:
    ConfigDraft.objects.filter(author=admin).delete()


def is_empty(change: ConfigChange) -> bool:
    return change.text == tidy(change.base.source) and change.definitions == "{}"


def carry_over(change: ConfigChange, *, by: User) -> None:
    """Make it this admin's draft, on the version in force and with what that changed."""
    fresh = _fresh(by)
    try:
        text = blocks.merged(tidy(change.base.source), change.text, fresh.text)
    except blocks.BothChanged as table:
        raise Conflict(
            "both_changed",
            f"Version {fresh.base_id} has also changed {table}, so the two cannot be put together. "
            f"Start again from version {fresh.base_id}, and make the change there.",
        ) from None
    was, now = (checking.pinned_in(versions.version(it.base_id)) for it in (change, fresh))
    # A definition that was accepted meanwhile is newer than this change's.
    definitions = {
        connector: {
            name: operation
            for name, operation in found.items()
            if was.get(connector, {}).get(name) == now.get(connector, {}).get(name)
        }
        for connector, found in checking.definitions_of(change).items()
    }
    save(edited(fresh, text, definitions))


def restore(earlier: ConfigVersion, *, by: User) -> list[str]:
    """Make an earlier version's text the draft. A tool that is in force keeps today's pin.

    Gives the tables that stay as they are today, since only a shell may change them.
    """
    refuse_replacing(by)
    fresh, text = _fresh(by), tidy(earlier.source)
    if kept := checking.shell_changes(fresh.text, text):
        text = blocks.with_sections_of(text, fresh.text, checking.SHELL_SECTIONS)
    now = checking.pinned_in(versions.version(fresh.base_id))
    definitions = {
        connector: found | now.get(connector, {})
        for connector, found in checking.pinned_in(versions.version(earlier.number)).items()
    }
    save(edited(fresh, text, definitions))
    return kept


def refuse_replacing(admin: User) -> None:
    if ConfigDraft.objects.filter(author=admin).exists():
        raise Conflict("has_draft", "You have a draft already. Propose or discard it first.")


def tidy(text: str) -> str:
    """A browser sends its own line ends, and may paste a byte-order mark."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).rstrip("\n") + "\n"


@contextmanager
def refusals_recorded(admin: User, kind: type[Refusal] = Refusal, **detail: int) -> Iterator[None]:
    try:
        yield
    except kind as refusal:
        record("config.change_refused", actor=admin.actor, detail={"code": refusal.code, **detail})
        raise


def _fresh(admin: User) -> ConfigDraft:
    base = ConfigVersion.objects.defer("stored").order_by("number").last()
    if base is None:
        raise NotFound("not_found", "The first configuration comes from a shell on the server.")
    return ConfigDraft(author=admin, base=base, text=tidy(base.source))
