from tempfile import TemporaryFile
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from approvals.audit.exports import stored
from approvals.audit.exports.writing import ExportRequest, export
from approvals.models.audit import Export
from approvals.values.errors import Refusal
from console.access import person, roles
from console.views.audit.forms import ExportForm

MAX_EXPORTS_LISTED = 20


@roles("compliance")
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def exports(request: HttpRequest) -> HttpResponseBase:
    form = ExportForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _start(request, form.request())
        except Refusal as refusal:
            form.add_error(None, refusal.message)
    context = {"form": form, "at_once": stored.AT_ONCE, "days": stored.KEPT_FOR.days, **_listed()}
    return render(request, "audit/exports.html", context, status=400 if form.errors else 200)


@roles("compliance")
@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    return render(request, "audit/export_list.html", _listed())


@roles("compliance")
@never_cache
@require_GET
def download(request: HttpRequest, export_id: UUID) -> HttpResponseBase:
    found = get_object_or_404(Export, id=export_id)
    asked = ExportRequest.model_validate(found.request)
    try:
        chunks = stored.download(found, by=person(request))
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return redirect("audit:exports")
    headers = {
        "Content-Length": found.size,
        "Content-Disposition": content_disposition_header(True, asked.file_name(found.created_at)),
    }
    return StreamingHttpResponse(chunks, content_type=asked.media_type, headers=headers)


def _start(request: HttpRequest, asked: ExportRequest) -> HttpResponseBase:
    if not stored.is_small(asked):
        stored.queue_export(asked, by=person(request))
        messages.info(
            request, "This export is large, so a worker writes it. You can leave the page."
        )
        return redirect("audit:exports")
    file = TemporaryFile()  # noqa: SIM115  The response closes it.
    export(file, asked, by=person(request).actor)
    file.seek(0)
    return FileResponse(
        file, as_attachment=True, filename=asked.file_name(), content_type=asked.media_type
    )


def _listed() -> dict[str, Any]:
    found = Export.objects.select_related("requested_by").order_by("-created_at")[
        :MAX_EXPORTS_LISTED
    ]
    return {
        "stored": [(one, ExportRequest.model_validate(one.request)) for one in found],
        "in_progress": any(one.in_progress for one in found),
    }
