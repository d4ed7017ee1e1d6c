"""The frame around every page: navigation, and notices that concern everyone."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import resolve, reverse
from django.views.decorators.http import require_safe

from approvals.models import Drift, Pause, User
from approvals.models.audit import LogCheck
from approvals.models.outbox import TROUBLED, Delivery
from approvals.models.proposals import ConfigProposal
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.runtime import database_trouble, health
from console.access import may_open, signed_in
from console.views.asking.navigation import requests_label

_SECTIONS = {
    "": [("Queue", "review:queue", "inbox"), ("Batches", "batches:index", "stack")],
    "Oversight": [
        ("Insights", "insights:index", "chart"),
        ("Controls", "controls:index", "sliders"),
        ("Audit log", "audit:explorer", "log"),
        ("Reconciliation", "reconciliation:index", "compare"),
        ("Deliveries", "deliveries:index", "send"),
    ],
    "Administration": [
        ("Get started", "manage:start", "flag"),
        ("Agents", "manage:agents", "agent"),
        ("People", "manage:people", "people"),
        ("Configuration", "manage:configuration", "file"),
        ("Health", "manage:health", "pulse"),
    ],
}


@dataclass
class Link:
    label: str
    url: str
    icon: str
    current: bool = False


def url_for(person: User, route: str, *arguments: str) -> str:
    """The route's address, or nothing if this person would be turned away there."""
    url = reverse(route, args=arguments)
    return url if may_open(person, resolve(url).func) else ""


def navigation(person: User, path: str) -> list[tuple[str, list[Link]]]:
    sections = {
        heading: [
            Link(label, url, icon)
            for label, route, icon in links
            if (url := url_for(person, route))
        ]
        for heading, links in _SECTIONS.items()
    }
    if label := requests_label(person):
        sections[""].append(Link(label, reverse("asking:index"), "plus"))
    above = [
        link
        for links in sections.values()
        for link in links
        if (
            path == "/" or path.startswith("/actions/")
            if link.url == "/"
            else path.startswith(link.url)
        )
    ]
    if above:
        max(above, key=lambda link: len(link.url)).current = True
    return [(heading, links) for heading, links in sections.items() if links]


def standing_notices(person: User) -> dict[str, Any]:
    if not person.roles:
        return {}
    answers_for_log = person.has_role("compliance", "admin")
    findings_url = url_for(person, "reconciliation:index")
    status = health.status()
    return {
        "unexplained": findings_url and Finding.objects.filter(UNEXPLAINED).exists(),
        "findings_url": findings_url,
        "pauses": Pause.objects.in_force().order_by("started_at"),
        "withheld": list(Drift.objects.order_by("tool").values_list("tool", flat=True)),
        "upstreams_url": url_for(person, "manage:upstreams"),
        "proposals": _to_answer(person),
        "health": status,
        # Processes also fall silent when the database refuses their heartbeats.
        "database_trouble": status.anything_down and database_trouble.probe(),
        "undelivered": Delivery.objects.filter(TROUBLED).exists(),
        "deliveries_url": url_for(person, "deliveries:index"),
        "log_failed": answers_for_log and LogCheck.objects.filter(passed=False).exists(),
        "integrity_url": url_for(person, "audit:integrity"),
        "controls_url": url_for(person, "controls:index"),
        "health_url": url_for(person, "manage:health"),
    }


def _to_answer(person: User) -> list[tuple[int, str]]:
    if not person.has_role("admin"):
        return []
    waiting = ConfigProposal.objects.waiting().exclude(proposed_by=person).order_by("id")
    return list(waiting.values_list("id", "proposed_by__username")[:3])


@signed_in
@require_safe
def notices(request: HttpRequest) -> HttpResponse:
    return render(request, "components/notices_fragment.html")
