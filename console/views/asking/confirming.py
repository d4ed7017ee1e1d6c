"""Show an upload back, row by row and in totals, before anything is staged."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.batches import uploads
from approvals.batches.upload_keys import Row, known_money
from approvals.batches.uploads import Forecast
from approvals.config.active import active
from approvals.models.uploads import Upload
from approvals.tools.definition import Tool
from approvals.values.errors import Refusal
from approvals.values.money import Money
from approvals.values.states import Effect
from console.access import person, signed_in
from console.paging import PAGE_SIZE
from console.views.asking.shown import arguments_reader


class Total(NamedTuple):
    money: Money
    rows: int
    largest: Money
    largest_in_row: int


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, upload_id: str) -> HttpResponse:
    if request.method == "POST":
        return _decide(request, upload_id)
    try:
        found = uploads.find(person(request), upload_id)
        if found.batch_id:
            return redirect("batches:batch", found.batch_id)
        context = _shown(request, found, uploads.forecast(found))
    except Refusal as refusal:
        rows = " ".join(f"Row {number}: {why}" for number, why in refusal.extra.get("rows", [])[:3])
        messages.error(request, f"{refusal.message} {rows}")
        # It could never be confirmed now.
        uploads.discard(upload_id, by=person(request))
        return redirect("asking:batches")
    return render(request, "asking/confirm.html", context)


def _decide(request: HttpRequest, upload_id: str) -> HttpResponse:
    if request.POST.get("step") == "discard":
        if not uploads.discard(upload_id, by=person(request)):
            return redirect("asking:confirm", upload_id)
        messages.success(request, "The upload is discarded. Nothing was staged.")
        return redirect("asking:batches")
    try:
        batch = uploads.confirm(upload_id, by=person(request), digest=request.POST.get("shown", ""))
    except Refusal as refusal:
        # The page itself says why an upload is gone, or can no longer be staged.
        if refusal.code == "stale_page":
            messages.error(request, refusal.message)
        return redirect("asking:confirm", upload_id)
    return redirect("batches:batch", batch.id)


def _shown(request: HttpRequest, upload: Upload, foreseen: Forecast) -> dict[str, Any]:
    tool, rows = foreseen.tool, foreseen.rows
    earlier = {one.number: one for one in (*rows.repeated, *rows.revived)}
    twins = dict(rows.twins)
    tabs = {
        "new": ("To be staged", {row.number for row in rows.new}),
        "repeated": ("Left out", {one.number for one in rows.repeated}),
        "revived": ("Asked again", {one.number for one in rows.revived}),
        "twins": ("Alike", set(twins)),
    }
    tabs = {name: tab for name, tab in tabs.items() if tab[1]}
    tab = asked if (asked := request.GET.get("rows", "")) in tabs else next(iter(tabs))
    listed = [row for row in foreseen.reading.rows if row.number in tabs[tab][1]]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    headings, cells = _table(tool, list(page))
    totals = _totals(tool, rows.new)
    return {
        "upload": upload,
        "foreseen": foreseen,
        "tool": tool,
        "case": upload.content["case"],
        "totals": totals,
        "without_amount": len(rows.new) - sum(one.rows for one in totals) if tool.money else 0,
        "needs_approval": tool.effect == Effect.IRREVERSIBLE,
        "tabs": [(name, label, len(numbers)) for name, (label, numbers) in tabs.items()],
        "tab": tab,
        "headings": headings,
        "lines": [
            (row, shown, earlier.get(row.number), twins.get(row.number))
            for row, shown in zip(page, cells, strict=True)
        ],
        "page": {
            "previous_url": page.has_previous() and f"?rows={tab}&page={page.number - 1}",
            "next_url": page.has_next() and f"?rows={tab}&page={page.number + 1}",
        },
    }


def _totals(tool: Tool, rows: Sequence[Row]) -> list[Total]:
    by_currency = defaultdict(list)
    for row in rows:
        if money := known_money(tool, row.arguments):
            by_currency[money.currency].append((money.amount, row.number))
    totals = []
    for currency, amounts in sorted(by_currency.items()):
        largest, number = max(amounts, key=lambda pair: pair[0])
        total = Money.of(sum(amount for amount, _ in amounts), currency)
        totals.append(Total(total, len(amounts), Money.of(largest, currency), number))
    return totals


def _table(tool: Tool, rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    config = active()
    values = [
        arguments_reader(config, tool.name, known_money(tool, row.arguments)).by_name(row.arguments)
        for row in rows
    ]
    reader = arguments_reader(config, tool.name, None)
    names = reader.declared.in_order({name: None for row in values for name in row}, ())
    headings = [reader.label((name,)) for name in names]
    return headings, [[row.get(name, "") for name in names] for row in values]
