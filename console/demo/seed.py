"""Fill the demo with people, agents and sample cases."""

import secrets
from collections.abc import Iterable
from contextlib import closing
from datetime import timedelta

import tomlkit
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from approvals.access import agents, people, permits, tokens
from approvals.controls import configuration, console_changes
from approvals.models import Agent, User
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Unauthenticated
from console.demo import clock, timeline
from console.demo.cast import GRANTS, OWNERS, PEOPLE, PER_CUSTOMER, PERMITS
from console.demo.desk import Desk
from console.demo.layout import Demo
from console.demo.office.ledger import Ledger
from console.demo.stories import batches
from console.demo.warehouse.records import Records
from console.demo.welcome import PRACTICE_ORDER, SignIn, Welcome


def seed(demo: Demo, public_url: str) -> Welcome:
    """The sample systems must be listening. A second run adds nothing and prints the same."""
    password = demo.kept("password", lambda: f"demo-{secrets.token_hex(4)}")
    demo.kept("seeded", lambda: _fill(demo, password))
    _apply_edits(demo)
    # A demo that an earlier release filled has fewer people.
    known = set(User.objects.values_list("username", flat=True))
    sign_ins = [
        SignIn(name, one.role or "none", password) for name, one in PEOPLE.items() if name in known
    ]
    keys = _key_of(demo, "support-bot"), _key_of(demo, PER_CUSTOMER)
    upload = demo.upload_file if demo.upload_file.exists() else None
    return Welcome(public_url.rstrip("/"), sign_ins, *keys, upload)


def _fill(demo: Demo, password: str) -> str:
    now, text = timezone.now(), configuration.read_file(demo.config_file)
    with (
        closing(Ledger(str(demo.ledger_file))) as ledger,
        closing(Records(str(demo.warehouse_file))) as warehouse,
        clock.set_back_to(timeline.opening(now)) as sample_clock,
    ):
        _apply(demo, _without_notifications(text))
        _add_people(password)
        callers = {name: tokens.authenticate(_key_of(demo, name)) for name in GRANTS}
        desk = Desk(ledger, warehouse, callers, sample_clock)
        _play(demo, desk, timeline.past_month(now))
        sample_clock.skip_to(now - timeline.RECENT)
        _apply(demo, text)
        desk.payment(*PRACTICE_ORDER)
        batches.write_sample_file(desk, demo.upload_file)
        _play(demo, desk, timeline.last_hours(now))
    reconcile(by=SHELL)
    return "yes"


def _add_people(password: str) -> None:
    # Hashing takes a good part of a second on purpose, and they all have one password.
    hashed = make_password(password)
    for name, (role, teams, may_ask) in PEOPLE.items():
        if not User.objects.filter(username=name).exists():
            roles = [role] if role else []
            with transaction.atomic():
                added = people.add_person(name, roles=roles, teams=teams, password=None, by=None)
                User.objects.filter(pk=added.pk).update(password=hashed)
        if may_ask:
            permits.change_asking(name, add=may_ask, by=None)


def _play(demo: Demo, desk: Desk, entries: Iterable[timeline.Entry]) -> None:
    for name, start, story in entries:
        # A story that Ctrl-C cut short is left as it is: its decisions cannot be made twice.
        started = demo.folder / "stories" / name
        if not started.exists():
            started.parent.mkdir(exist_ok=True)
            started.touch()
            desk.clock.skip_to(start)
            story(desk)


def _apply_edits(demo: Demo) -> None:
    """An edit of the file, or a new port in it, must not undo what admins agreed in the console."""
    text = configuration.read_file(demo.config_file)
    try:
        _apply(demo, text)
    except console_changes.WouldUndo:
        merged = console_changes.pulled(text)
        _apply(demo, merged)
        demo.config_file.write_text(merged, encoding="utf-8")


def _apply(demo: Demo, text: str) -> None:
    """Only a text that is new, so what was changed or left withheld in the console stays so."""
    if not configuration.is_in_force(text) and not configuration.was_replaced(text):
        # The warehouse rewords a tool on purpose, and that must not keep an edit from applying.
        configuration.apply(text, by=SHELL, file_name=str(demo.config_file), accept_changes=True)


def _without_notifications(text: str) -> str:
    """The month's first configuration. Mail about its cases would be weeks overdue by now."""
    document = tomlkit.parse(text)
    document.pop("notifications", None)
    return document.as_string()


def _key_of(demo: Demo, name: str) -> str:
    """A key that still works, whatever was tried out in the console since the last start."""
    agent = Agent.objects.filter(name=name).first()

    def issue() -> str:
        if agent:
            return agents.rotate_key(name, overlap=timedelta(days=365), by=None)
        _, key = agents.create_agent(
            name,
            grants=GRANTS[name],
            owner=User.objects.filter(username=OWNERS.get(name, "")).first(),
            per_customer=name == PER_CUSTOMER,
            by=None,
        )
        for person in User.objects.filter(username=PERMITS.get(name, ""), is_active=True):
            permits.give(name, person.username, by=None)
        return key

    if agent and agent.revoked_at:
        return "(this agent was revoked)"
    try:
        tokens.authenticate(demo.kept(name, issue))
    except Unauthenticated:
        demo.forget(name)
    return demo.kept(name, issue)
