"""One batch: follow it, decide it, stop it and download its outcome."""

from collections.abc import Callable
from functools import wraps
from tempfile import TemporaryFile
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from approvals.audit.exports.writing import MEDIA_TYPES
from approvals.audit.snapshot import snapshot
from approvals.batches import deciding
from approvals.batches.outcome import WRITERS, write_outcome
from approvals.batches.visibility import batches_for
from approvals.config.active import active
from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.lifecycle.refusals import MAX_TEXT_LENGTH
from approvals.models.batches import Batch
from approvals.values.errors import Invalid, Refusal
from console.access import person, record_refusal, signed_in
from console.signin import second_factor
from console.views.batches.rows import RowList
from console.views.batches.standing import Standing
from console.views.review.masking import tell_of_masking

View = Callable[[HttpRequest, str], HttpResponseBase]


def _for_roles_and_its_sender(view: View) -> View:
    """Someone who is permitted to upload need not hold a role."""

    @signed_in
    @wraps(view)
    def guarded(request: HttpRequest, batch_id: str) -> HttpResponseBase:
        viewer = person(request)
        if not viewer.roles and not Batch.objects.filter(id=batch_id, requested_by=viewer).exists():
            record_refusal(request)
            raise PermissionDenied("This needs a role. An admin can give you one.")
        return view(request, batch_id)

    return guarded


@_for_roles_and_its_sender
@require_http_methods(["GET", "HEAD", "POST"])
def batch(request: HttpRequest, batch_id: str) -> HttpResponse:
    """Every role may read. Who may decide is the domain's to say, and it records each refusal."""
    refusal = None
    if request.method == "POST":
        try:
            _decide(request, _find(request, batch_id))
            return redirect("batches:batch", batch_id)
        except Refusal as refused:
            refusal = refused
    with snapshot():
        context = _context(request, _standing(request, batch_id))
    context |= {"refusal": refusal, "typed": request.POST}
    return render(request, "batches/batch.html", context, status=refusal.status if refusal else 200)


@_for_roles_and_its_sender
@require_safe
def live(request: HttpRequest, batch_id: str) -> HttpResponse:
    """Rows that someone may be about to decide are never swapped under them."""
    with snapshot():
        standing = _standing(request, batch_id)
        if offered := request.GET.get("offered"):
            if offered == standing.offer_version:
                return HttpResponse(status=204)
            return render(request, "batches/parts/changed.html", {"batch": standing.batch})
        if request.GET.get("version") == standing.version:
            return HttpResponse(status=204)
        # Its links lead to the page, and not to this fragment.
        query = request.GET.copy()
        query.pop("version", None)
        request.GET = query  # type: ignore[assignment]
        context = _context(request, standing)
    return render(request, "batches/live.html", context)


@_for_roles_and_its_sender
@never_cache
@require_GET
def download(request: HttpRequest, batch_id: str) -> FileResponse:
    found, format = _find(request, batch_id), request.GET.get("format", "csv")
    if format not in WRITERS:
        raise BadRequest("An outcome can be downloaded as csv or xlsx.")
    file = TemporaryFile()  # noqa: SIM115  The response closes it.
    write_outcome(file, found, format, by=person(request), config=active())
    file.seek(0)
    name = f"secondkey-{found.id}.{format}"
    return FileResponse(file, as_attachment=True, filename=name, content_type=MEDIA_TYPES[format])


def _find(request: HttpRequest, batch_id: str) -> Batch:
    visible = batches_for(person(request), active())
    return get_object_or_404(visible.select_related("requested_by", "stopped_by"), pk=batch_id)


def _standing(request: HttpRequest, batch_id: str) -> Standing:
    return Standing(_find(request, batch_id), person(request), active())


def _context(request: HttpRequest, standing: Standing) -> dict[str, Any]:
    """In one snapshot, so that the totals on the page are those of the rows that its form names."""
    offer, here = standing.offer, reverse("batches:batch", args=[standing.batch.id])
    asks_factor = offer and "second_factor" in offer.terms.confirm
    unconfirmed = asks_factor and not second_factor.confirmed_recently(request)
    return {
        "batch": standing.batch,
        "standing": standing,
        "offer": offer,
        "list": RowList(request, standing),
        "confirm_url": unconfirmed and second_factor.confirm_url(request, here),
        "reject_reasons": REJECT_REASONS,
        "most_text": MAX_TEXT_LENGTH,
    }


def _decide(request: HttpRequest, batch: Batch) -> None:
    form, by = request.POST, person(request)
    rows, digest, reason, code = (form.get(n, "") for n in ("rows", "digest", "reason", "code"))
    match form.getlist("decision"):
        case ["approve"] if code:
            raise Invalid(
                "mixed_decision",
                "You chose a reason to reject, then pressed approve. Nothing was decided.",
            )
        case ["approve"]:
            decision = deciding.approve(
                batch.id,
                by=by,
                rows=rows,
                digest=digest,
                reason=reason,
                typed_totals={
                    currency: form.get(f"typed_amount_{currency}", form.get("typed_amount", ""))
                    for currency in batch.totals or ()
                },
                second_factor=second_factor.confirmed_recently(request),
                approve_as=form.get("approve_as", ""),
            )
        case ["reject"]:
            decision = deciding.reject(
                batch.id, by=by, rows=rows, digest=digest, reason=reason, code=code
            )
        case ["stop"]:
            deciding.stop(batch.id, by=by)
            messages.success(request, "The batch is stopped. Calls in flight still finish.")
            return
        case _:
            raise Invalid("no_decision", "No decision was given. Choose approve or reject.")
    count = len(decision.numbers)
    rows = "one row" if count == 1 else f"{count:,} rows"
    messages.success(request, f"Your decision to {decision.kind} {rows} is recorded.")
    tell_of_masking(request, reason)
