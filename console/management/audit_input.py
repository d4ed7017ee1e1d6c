"""The options and files that `secondkey audit` is given."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile
from zoneinfo import ZoneInfo, available_timezones

from django.core.management import CommandError
from django.utils import timezone

from approvals.audit.bundle_files import CHECKPOINT, read_small
from approvals.audit.exports.writing import FORMATS, Format
from approvals.audit.notes import PublicKey, read_checkpoint, read_keys
from approvals.values.redaction import is_storable
from console.typed import parse_end, parse_period


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandError(f"Cannot read {what} from {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CommandError(f"Cannot read {what} from {path}: save it as UTF-8 text.") from None
    except EOFError:
        raise CommandError(f"Cannot read {what} from {path}: it is cut short.") from None
    except (ValueError, KeyError, BadZipFile, zlib.error, RuntimeError) as error:
        raise CommandError(f"Cannot read {what} from {path}: {error.args[0]}.") from None


def public_keys(path: Path) -> list[PublicKey]:
    with reading(path, "the key"):
        return read_keys(path.read_text("utf-8-sig"))


def checkpoint(path: Path | None) -> str:
    if not path:
        return ""
    with reading(path, "a checkpoint"):
        if path.is_file() and is_zipfile(path):
            with ZipFile(path) as bundle:
                return read_checkpoint(read_small(bundle, CHECKPOINT).decode())
        return read_checkpoint(path.read_text("utf-8"))


def zone(name: str) -> ZoneInfo:
    known = {zone.lower(): zone for zone in available_timezones()}
    if found := known.get(name.strip().lower().replace(" ", "_")):
        return ZoneInfo(found)
    raise CommandError(f"{name!r} is not a time zone: give one like UTC or America/New_York.")


def period(since: str, until: str, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
    try:
        with timezone.override(zone):
            first = parse_period(since) if since.strip() else None
            start = first.start if first else None
            end = parse_end(until, first).end if until.strip() else None
    except ValueError as error:
        raise CommandError(f"{error}.") from None
    if start and end and end <= start:
        raise CommandError("The period runs backwards: --until comes before --since.")
    return start, end


def labels(**given: str) -> dict[str, str]:
    for name, value in given.items():
        if not is_storable(value):
            raise CommandError(f"--{name} is not valid UTF-8 text.")
    return given


def export_format(name: str, output: Path) -> Format:
    wanted = (name.strip() or output.suffix).lower().removeprefix(".")
    for format in FORMATS:
        if format == {"zip": "bundle"}.get(wanted, wanted):
            return format
    raise CommandError("Give --format as csv, xlsx, jsonl or bundle.")
