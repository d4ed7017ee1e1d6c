"""The formats of the specification. Any other is only a note to the model."""

import re
from collections.abc import Callable
from functools import cache

# Each with an example, for the error that asks for it.
EXAMPLES = {
    "date-time": "2026-03-31T14:30:00Z",
    "date": "2026-03-31",
    "time": "14:30:00Z",
    "duration": "P3DT12H",
    "email": "name@example.com",
    "idn-email": "name@example.com",
    "hostname": "www.example.com",
    "idn-hostname": "www.example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/page",
    "uri-reference": "/page",
    "iri": "https://example.com/page",
    "iri-reference": "/page",
    "uri-template": "/orders/{id}",
    "uuid": "3e4666bf-d5e5-4aa7-b8ce-cefe41c7568a",
    "json-pointer": "/items/0",
    "relative-json-pointer": "1/name",
    "regex": "^[a-z]+$",
}
# pydantic's names for a UUID of one version.
_VERSIONED_UUID = re.compile(r"uuid([1-8])")


def example_of(name: str) -> str | None:
    """None for a format that is not enforced."""
    if versioned := _VERSIONED_UUID.fullmatch(name):
        return EXAMPLES["uuid"].replace("-4", f"-{versioned[1]}")
    return EXAMPLES.get(name)


def conforms(text: str, name: str) -> bool:
    if versioned := _VERSIONED_UUID.fullmatch(name):
        return conforms(text, "uuid") and text[14] == versioned[1]
    if name in ("date", "date-time") and text.startswith("0000"):
        # Python has no year zero, and nor have most systems that would get the date.
        return False
    return name not in EXAMPLES or _checker(name)(text)


@cache
def _checker(name: str) -> Callable[[str], bool]:
    import jsonschema_rs  # late, since it is large and many schemas name no format

    return jsonschema_rs.Draft202012Validator(
        {"format": name},
        validate_formats=True,
        email_options=jsonschema_rs.EmailOptions(allow_display_text=False),
    ).is_valid
