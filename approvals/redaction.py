"""Two strengths of hiding.

`mask` removes what must never be stored: card numbers and secrets. `redact_text` also removes
contact details, for whatever leaves Secondkey: results, errors, logs and notifications.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import phonenumbers
from stdnum import iban, luhn

MOST_EXACT_INTEGER = 2**53 - 1
MOST_DEPTH = 32
REDACTED = "[redacted]"
# Longer than any card number, and than as much of a secret as it takes to recognise one.
_MARGIN = 400

# Where something to hide starts and ends, and what stands in its place.
Hidden = tuple[int, int, str]

# Issuer prefix and length, by scheme.
_CARD = re.compile(
    r"4\d{12}(?:\d{3}){0,2}"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-5]|[689]\d)\d{11,16}"  # Diners Club
    r"|(?:6011|64[4-9]\d|65\d\d|62\d\d|35[2-8]\d|220[0-4])\d{12,15}"  # Discover, UnionPay, JCB, Mir
    r"|(?:5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}"  # Maestro
)
_UUID_OR_DIGIT_GROUPS = re.compile(
    r"(?P<uuid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)"
    r"|(?<![a-z\d_])\d+(?:[\s.+\-\u2010-\u2015\u200b]{1,6}\d+)*(?![a-z\d_])",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9A-Fa-f]{4}|%[0-9A-Fa-f]{2}")
_SECRET = re.compile(
    r"\b(?:[sr]k_(?:live|test)_|whsec_|sk2[kt]_)[A-Za-z0-9+/=_-]{8,}"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|xox[abprs]-|AIza)[A-Za-z0-9_-]{20,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
    r"|(?<=\b[Bb]earer )[\w.~+/=-]{20,}"
    r"|(?<=://)[^\s/:@]{0,64}:[^\s/@]{1,256}(?=@)"
    r"|(?:(?<=\bpassword=)|(?<=\bapi_key=)|(?<=\bsecret=)|(?<=\baccess_token=))[^\s&\"']{6,}"
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_IBAN = re.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]){11,30}\b", re.IGNORECASE)
# Bare digits are far more often an id than a phone number, so one needs a plus or its punctuation.
_PHONE = re.compile(
    r"(?<![\w+])\+\d[\d ().-]{6,18}\d(?!\w)"
    r"|(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\w-])"
    r"|(?<![\w.-])0[1-9]\d{1,3} \d{3,4} ?\d{3,4}(?![\w-])"
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def mask(text: str) -> str:
    for find in (_secrets, _cards):
        text = _replaced(text, find(text))
        if _ESCAPE.search(text):
            # In raw JSON or an address, an escape can join a number or a secret to its neighbour.
            text = _replaced(text, find(_ESCAPE.sub(lambda found: " " * len(found[0]), text)))
    return text


def redact_text(text: str) -> str:
    text = _IBAN.sub(_redact_iban, _EMAIL.sub("[email]", mask(text)))
    return _PHONE.sub(_redact_phone, text)


def is_storable(text: str) -> bool:
    """PostgreSQL refuses NUL and lone surrogates."""
    return not _UNSTORABLE.search(text)


def storable_text(text: str) -> str:
    """Masked, with what PostgreSQL refuses written as an escape."""
    return _short_storable_text(text) if len(text) <= 64 else _storable_text(text)


def _storable_text(text: str) -> str:
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", mask(text))


# The same field names and ids come by in every event.
_short_storable_text = lru_cache(maxsize=2048, typed=True)(_storable_text)


def excerpt(text: str, most: int) -> str:
    """The start of any text, made storable. The cut leaves no part of a card number unmasked."""
    if len(text) <= most + _MARGIN:
        return storable_text(text)[:most]
    return storable_text(text[: most + _MARGIN])[:-_MARGIN][:most]


def storable(value: Any) -> Any:
    """Any JSON-like value, made safe for the database and for canonical JSON."""
    return _rewrite(value, storable_text, (), 0)


def redact(value: Any, sensitive: Collection[str] = ()) -> Any:
    """Hide the `sensitive` fields at any depth, then whatever matches a pattern."""
    return _rewrite(value, lambda text: storable_text(redact_text(text)), sensitive, 0)


def _rewrite(value: Any, clean: Callable[[str], str], hidden: Collection[str], depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if depth > MOST_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, Mapping):
        return {
            clean(str(key)): REDACTED if key in hidden else _rewrite(item, clean, hidden, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_rewrite(item, clean, hidden, depth + 1) for item in value]
    is_exact = isinstance(value, int | float) and abs(value) <= MOST_EXACT_INTEGER
    if is_exact and not _is_card(str(abs(value)).removesuffix(".0")):
        return value
    return clean(str(value))


def _is_card(digits: str) -> bool:
    if not 13 <= len(digits) <= 19 or not digits.isdecimal():
        return False
    plain = "".join(str(int(digit)) for digit in digits)
    return bool(_CARD.fullmatch(plain) and luhn.is_valid(plain))


def _secrets(text: str) -> Iterator[Hidden]:
    return ((*found.span(), "[secret]") for found in _SECRET.finditer(text))


def _cards(text: str) -> Iterator[Hidden]:
    """A run of digit groups may hold a card beside other numbers, such as a timestamp."""
    for run in _UUID_OR_DIGIT_GROUPS.finditer(text):
        if run["uuid"] or len(run[0]) < 13:
            continue
        groups, start = list(_DIGITS.finditer(text, *run.span())), 0
        while start < len(groups):
            digits = [group[0] for group in groups[start : start + 5]]
            if count := _groups_in_card(digits):
                ending = "".join(digits[:count])[-4:]
                yield (
                    groups[start].start(),
                    groups[start + count - 1].end(),
                    f"[card ending {ending}]",
                )
            start += count or 1


def _replaced(text: str, spans: Iterator[Hidden]) -> str:
    pieces, written = [], 0
    for start, end, instead in spans:
        pieces += [text[written:start], instead]
        written = end
    return "".join(pieces) + text[written:]


def _groups_in_card(groups: list[str]) -> int:
    """How many leading groups spell a card, in a grouping that people use."""
    for count in range(1, len(groups) + 1):
        if _is_card("".join(groups[:count])):
            return count
        if len(groups[count - 1]) not in (4, 6, 8, 12):
            break
    return 0


def _redact_iban(found: re.Match[str]) -> str:
    # The pattern cannot tell where the IBAN stops and the next word starts.
    words = found[0].split(" ")
    for count in range(len(words), 0, -1):
        if iban.is_valid("".join(words[:count]), check_country=False):
            return " ".join(["[iban]", *words[count:]])
    return found[0]


def _redact_phone(found: re.Match[str]) -> str:
    if not found[0].startswith("+"):
        return "[phone]"
    # The pattern may have taken in the start of the next number.
    words = found[0].split(" ")
    for count in range(len(words), 0, -1):
        if phonenumbers.is_possible_number_string(" ".join(words[:count]), "ZZ"):
            return " ".join(["[phone]", *words[count:]])
    return found[0]
