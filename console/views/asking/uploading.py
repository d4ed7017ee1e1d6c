"""Choose a spreadsheet. It is read whole, and nothing is staged until it is confirmed."""

import hashlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_safe

from approvals.batches import uploads
from approvals.batches.receiving import MAX_BATCH_ROWS
from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.models import User
from approvals.models.uploads import Upload
from approvals.tools.definition import Tool
from approvals.values.errors import Invalid
from console.access import person, signed_in
from console.spreadsheets.columns import Column, Columns
from console.spreadsheets.reading import MAX_PROBLEMS, read
from console.spreadsheets.template import as_csv, as_workbook, offered
from console.views.asking.forms import UploadForm, permitted_tool

_FIELD_OF = {"which_unit": "unit", "which_sheet": "sheet"}
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MAX_CHOICES_SHOWN = 12


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, tool_name: str) -> HttpResponse:
    config, is_posted = active(), request.method == "POST"
    tool = permitted_tool(request, config, tool_name)
    form = UploadForm(request.POST, request.FILES) if is_posted else UploadForm()
    context: dict[str, Any] = {}
    if form.is_valid():
        try:
            return redirect("asking:confirm", _keep(form, tool, config, person(request)).id)
        except Invalid as error:
            form.add_error(_FIELD_OF.get(error.code, "file"), error.message)
            context["problems"] = error.extra.get("rows", [])[:MAX_PROBLEMS]
    columns = offered(Columns(tool, config))
    context |= {
        "tool": tool,
        "form": form,
        "columns": [(heading, column, _holds(heading, column)) for heading, column in columns],
        "has_amounts": any(column.money for _, column in columns),
        "max_rows": f"{MAX_BATCH_ROWS:,}",
    }
    return render(request, "asking/upload.html", context, status=422 if is_posted else 200)


def _keep(form: UploadForm, tool: Tool, config: Config, uploader: User) -> Upload:
    given = form.cleaned_data
    data = given["file"].read()
    return uploads.keep(
        read(data, tool, config, unit=given["unit"] or None, sheet_name=given["sheet"]),
        by=uploader,
        tool=tool,
        config=config,
        case=form.case,
        name=given["file"].name,
        file_digest=hashlib.sha256(data).hexdigest(),
    )


def _holds(heading: str, column: Column) -> str:
    if column.role == "key":
        return "Your own reference for the row, such as a ticket number. Each is paid only once."
    if column.role == "summary":
        return "Why this row is right, in place of what you say of the whole file."
    if column.money:
        return "Like 2550 for 25.50." if heading.endswith("(minor units)") else "Like 1250.50."
    if choices := column.shape.choices:
        more = ", …" if len(choices) > _MAX_CHOICES_SHOWN else "."
        return f"One of: {', '.join(map(str, choices[:_MAX_CHOICES_SHOWN]))}{more}"
    if column.format in ("date", "time"):
        return "Like 2026-03-31." if column.format == "date" else "Like 2026-03-31 14:30+01:00."
    return str(column.shape.keyword("description") or "")


@signed_in
@require_safe
def template(request: HttpRequest, tool_name: str) -> HttpResponse:
    config = active()
    columns = Columns(permitted_tool(request, config, tool_name), config)
    if request.GET.get("format") == "csv":
        ending, reply = "csv", HttpResponse(as_csv(columns), "text/csv; charset=utf-8")
    else:
        ending, reply = "xlsx", HttpResponse(as_workbook(columns), _XLSX)
    reply["Content-Disposition"] = content_disposition_header(True, f"{tool_name}.{ending}") or ""
    return reply
