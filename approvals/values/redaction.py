"""Two strengths of hiding.

`mask` removes what must never be stored: card numbers and secrets. `redact_text` also removes
contact details, for whatever leaves Secondkey: results, errors, logs and notifications.
"""

import re
import string
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import phonenumbers
from stdnum import iban

from approvals.values.paths import below

MAX_EXACT_INTEGER = 2**53 - 1
MAX_DEPTH = 32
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
_DIGITS = re.compile(r"[0-9]+")
_NOT_DIGITS = re.compile(r"\D+")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# From the start of a group, the next five at most, as far as they are grouped as cards are.
_CARD_GROUPS = re.compile(
    r"(?<![0-9])(?=[2-6])(?=((?:(?:[0-9]{4}|[0-9]{6}|[0-9]{8}|[0-9]{12})[^0-9]+){0,4}[0-9]+))"
)
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")
_LETTER_VALUES = {ord(letter): str(int(letter, 36)) for letter in string.ascii_letters}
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
    return _without_contacts(mask(text))


def _without_contacts(text: str) -> str:
    if "@" in text:
        text = _EMAIL.sub("[email]", text)
    return _PHONE.sub(_redact_phone, _IBAN.sub(_redact_iban, text))


def is_storable(text: str) -> bool:
    """PostgreSQL refuses NUL and lone surrogates."""
    return not _UNSTORABLE.search(text)


def storable_text(text: str) -> str:
    """Masked, with what PostgreSQL refuses written as an escape."""
    return _short_storable_text(text) if len(text) <= 64 else _storable_text(text)


def _storable_text(text: str) -> str:
    return _escaped(mask(text))


def _escaped(text: str) -> str:
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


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
    """Hide the `sensitive` names and dotted paths at any depth, then whatever matches a pattern."""
    return _rewrite(value, lambda text: _escaped(_redact_stored(mask(text))), sensitive, 0)


def redact_stored(value: Any) -> Any:
    """`redact` for what was searched for cards and secrets before it was stored."""
    return _rewrite(value, _redact_stored, (), 0)


def _redact_stored(text: str) -> str:
    redacted = _without_contacts(text)
    # A replacement can set free a number that was joined to its neighbour.
    return text if redacted == text else mask(redacted)


def _rewrite(value: Any, clean: Callable[[str], str], hidden: Collection[str], depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if depth > MAX_DEPTH:
        return "[nested too deeply]"
    if type(value) is str:
        return clean(value)
    if isinstance(value, Mapping):
        return {
            clean(str(key)): REDACTED
            if key in hidden
            else _rewrite(item, clean, hidden and {*hidden, *below(hidden, key)}, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_rewrite(item, clean, hidden, depth + 1) for item in value]
    is_exact = isinstance(value, int | float) and abs(value) <= MAX_EXACT_INTEGER
    if is_exact and not _is_card(str(abs(value)).removesuffix(".0")):
        return value
    return clean(str(value))


def _is_card(digits: str) -> bool:
    if not 13 <= len(digits) <= 19 or not _CARD.fullmatch(digits):
        return False
    # Luhn's check, on bytes: a text can hold tens of thousands of candidates.
    raw = digits.encode()
    return (sum(raw[::-2] + raw[-2::-2].translate(_DOUBLED)) - len(raw) * ord("0")) % 10 == 0


def _secrets(text: str) -> Iterator[Hidden]:
    return ((*found.span(), "[secret]") for found in _SECRET.finditer(text))


def _cards(text: str) -> Iterator[Hidden]:
    """A run of digit groups may hold a card beside other numbers, such as a timestamp."""
    for run in _UUID_OR_DIGIT_GROUPS.finditer(text):
        if run["uuid"] or len(run[0]) < 13:
            continue
        plain, masked_to = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), run[0]), 0
        for found in _CARD_GROUPS.finditer(plain):
            if found.start() >= masked_to and (card := _leading_card(found[1])):
                length, digits = card
                masked_to = found.start() + length
                yield (
                    run.start() + found.start(),
                    run.start() + masked_to,
                    f"[card ending {digits[-4:]}]",
                )


def _replaced(text: str, spans: Iterator[Hidden]) -> str:
    pieces, written = [], 0
    for start, end, instead in spans:
        pieces += [text[written:start], instead]
        written = end
    return "".join(pieces) + text[written:]


def _leading_card(groups: str) -> tuple[int, str] | None:
    """How much of the text spells a card, and that card's digits."""
    digits = ""
    for group in _DIGITS.finditer(groups):
        digits += group[0]
        if 13 <= len(digits) <= 19 and _is_card(digits):
            return group.end(), digits
    return None


def _redact_iban(found: re.Match[str]) -> str:
    # The pattern cannot tell where the IBAN stops and the next word starts.
    words = found[0].split(" ")
    for count in range(len(words), 0, -1):
        if _is_iban("".join(words[:count])):
            return " ".join(["[iban]", *words[count:]])
    return found[0]


def _is_iban(code: str) -> bool:
    # The checksum alone turns away nearly every candidate, and far sooner than the library.
    number = (code[4:] + code[:4]).translate(_LETTER_VALUES)
    return number.isdecimal() and int(number) % 97 == 1 and iban.is_valid(code, check_country=False)


def _redact_phone(found: re.Match[str]) -> str:
    if not found[0].startswith("+"):
        return "[phone]"
    # The pattern may have taken in the start of the next number.
    words = found[0].split(" ")
    for count in range(len(words), 0, -1):
        if _is_phone(_NOT_DIGITS.sub("", "".join(words[:count]))):
            return " ".join(["[phone]", *words[count:]])
    return found[0]


def _is_phone(digits: str) -> bool:
    """By its length for its country. To parse each candidate would cost far more."""
    for size in (1, 2, 3):
        if lengths := _national_lengths(int(digits[:size])):
            national = digits[size:]
            # People write in the digit that is dialled only at home, as in +44 (0)20.
            return len(national) in lengths or (
                national.startswith(("0", "8")) and len(national) - 1 in lengths
            )
    return False


@cache
def _national_lengths(country: int) -> frozenset[int]:
    region = phonenumbers.region_code_for_country_code(country)
    metadata = phonenumbers.PhoneMetadata.metadata_for_region_or_calling_code(country, region)
    if not metadata or not (numbers := metadata.general_desc):
        return frozenset()
    return frozenset([*numbers.possible_length, *numbers.possible_length_local_only])
