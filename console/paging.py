"""Keyset paging: a page costs the same however deep it is, and nothing is counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row", bound=Model)
PAGE_SIZE = 50
# The parameters of a URL that say which page it is.
CURSORS = ("after", "before")


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    # Query strings that keep the request's other parameters. Empty where there is no such page.
    previous_url: str
    next_url: str


def page_of(
    rows: QuerySet[Row], request: HttpRequest, order: Sequence[str], size: int = PAGE_SIZE
) -> Page[Row]:
    """The page that `after` or `before` in the URL names. `order` must end in a unique column."""
    names = [column.lstrip("-") for column in order]
    signer = signing.Signer(salt=f"page:{rows.model._meta.label}:{names}")
    backwards = bool(request.GET.get("before"))
    onwards = reverse_of(order) if backwards else order
    found: list[Row] = []
    if cursor := request.GET.get("before" if backwards else "after"):
        try:
            further = rows.filter(beyond(onwards, signer.unsign_object(cursor)))
        except signing.BadSignature:
            raise BadRequest("This link to a page is damaged. Open the list again.") from None
        found = list(further.order_by(*onwards)[: size + 1])
    if not found:
        # A page whose rows have all left would say that the whole list is empty.
        backwards, cursor = False, None
        found = list(rows.order_by(*order)[: size + 1])
    more, found = len(found) > size, found[:size]
    if backwards:
        found.reverse()

    def link(direction: str, row: Row) -> str:
        query = request.GET.copy()
        for name in CURSORS:
            query.pop(name, None)
        query[direction] = signer.sign_object([str(getattr(row, name)) for name in names])
        return f"?{query.urlencode()}"

    has_previous, has_next = (more, True) if backwards else (bool(cursor), more)
    return Page(
        found,
        link("before", found[0]) if has_previous else "",
        link("after", found[-1]) if has_next else "",
    )


def reverse_of(order: Sequence[str]) -> list[str]:
    return [column[1:] if column[0] == "-" else f"-{column}" for column in order]


def beyond(order: Sequence[str], values: Sequence[Any]) -> Q:
    """Rows that come after these values. The leading bound lets PostgreSQL seek in an index."""
    name, side = order[0].lstrip("-"), "lt" if order[0][0] == "-" else "gt"
    past = Q(**{f"{name}__{side}": values[0]})
    if len(order) == 1:
        return past
    return Q(**{f"{name}__{side}e": values[0]}) & (past | beyond(order[1:], values[1:]))
