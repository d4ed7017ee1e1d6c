"""The key this process signs with, and the other keys it can trust."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from approvals.audit.entries import KEY_ROTATED
from approvals.audit.notes import PublicKey, SigningKey, handovers, reachable
from approvals.models import Event
from approvals.values.errors import Busy

_load = lru_cache(maxsize=4)(SigningKey)


class CannotSeal(Busy):
    def __init__(self, message: str) -> None:
        super().__init__("cannot_seal", message, retry_after=30)


def own_key() -> SigningKey:
    return _load(settings.SIGNING_KEY)


def key_among(signers: Collection[str]) -> SigningKey:
    """This process's key, provided that the log accepts it."""
    if str(own_key().public) in signers:
        return own_key()
    # A rotation in the data folder reaches running processes without a restart.
    file = Path(settings.DATA_DIR) / "signing-key"
    if file.is_file() and str((key := _load(file.read_text().strip())).public) in signers:
        return key
    raise CannotSeal(
        f"The audit log cannot be sealed: this machine's signing key ({own_key().public.id}) is "
        "retired or belongs to another log. Set SECONDKEY_SIGNING_KEY to the current key. "
        "If that key is lost, run `secondkey audit new-log`."
    )


def handover_notes() -> list[str]:
    rotations = Event.objects.filter(type=KEY_ROTATED).order_by("at", "id")
    return [str(event.detail.get("handover")) for event in rotations]


def related_to(key: PublicKey) -> set[PublicKey]:
    """The key, with those it replaced and those that replaced it.

    Both keys sign a handover, so nobody can add one through the database.
    """
    links = handovers(handover_notes())
    return reachable([key], links) | reachable([key], [(new, old) for old, new in links])
