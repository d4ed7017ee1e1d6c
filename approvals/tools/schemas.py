"""Pieces of JSON Schema that the built-in tools share."""

from typing import Any

from approvals.values.money import MAX_MINOR_UNITS

Schema = dict[str, Any]


def closed(required: dict[str, Schema], optional: dict[str, Schema] | None = None) -> Schema:
    return {
        "type": "object",
        "properties": {**required, **(optional or {})},
        "required": list(required),
        "additionalProperties": False,
    }


def identifier(description: str) -> Schema:
    return {
        "type": "string",
        "pattern": "^[A-Za-z0-9][A-Za-z0-9_.:#-]*$",
        "maxLength": 255,
        "description": description,
    }


def text(description: str, most: int, least: int = 1) -> Schema:
    return {"type": "string", "minLength": least, "maxLength": most, "description": description}


TRANSACTION_ID = identifier("The payment's id, exactly as the provider gives it.")
CHARGEBACK_ID = identifier("The chargeback's id, as lookup_transaction gives it.")
AMOUNT: Schema = {
    "type": "integer",
    "minimum": 1,
    "maximum": MAX_MINOR_UNITS,
    "description": "In ISO 4217 minor units: 2550 is GBP 25.50, and 500 is JPY 500.",
}
CURRENCY: Schema = {
    "type": "string",
    "pattern": "^[A-Z]{3}$",
    "description": "The payment's ISO 4217 code, such as GBP.",
}
