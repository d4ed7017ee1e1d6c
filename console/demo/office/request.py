from dataclasses import dataclass
from typing import Any

from console.demo.office.ledger import Ledger, Row


class Refuse(Exception):
    """Becomes a 422 on `read` and `check`, and the outcome `failed` on `execute`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Request:
    ledger: Ledger
    arguments: dict[str, Any]
    action_id: str | None
    # Set when the agent may act for this one customer only.
    customer: str | None

    def find(self, table: str, id: str) -> Row:
        """Another customer's record gets the same answer as one that does not exist."""
        row = self.ledger.get(table, id)
        owned = self.ledger.get("payments", row["payment"]) if row and "payment" in row else row
        if not row or not owned or self.customer not in (None, owned.get("customer")):
            raise Refuse("not_found", f"There is no {id}.")
        return {**row, "customer": owned.get("customer")}

    def page(self, sql: str, *values: Any) -> Row:
        limit, cursor = self.arguments.get("limit", 5), self.arguments.get("cursor", "0")
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise Refuse("bad_cursor", "Pass next_cursor as it was given, or leave cursor out.")
        rows = self.ledger.rows(f"{sql} LIMIT ? OFFSET ?", *values, limit + 1, int(cursor))
        more = {"next_cursor": str(int(cursor) + limit)} if len(rows) > limit else {}
        return {"items": rows[:limit], **more}
