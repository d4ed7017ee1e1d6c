"""Every route of the console, with every role, with none, and signed out."""

import re
from uuid import uuid4

from django.test import Client
from django.urls import get_resolver

from tests.console.review.reading import signed_in

ROLES = ("analyst", "senior", "compliance", "admin")
SIGNED_IN = (*ROLES, "no-role")
ANYONE = (*SIGNED_IN, "signed out")

WHO_MAY_OPEN = {
    ANYONE: """
        accounts/login/ accounts/logout/ accounts/link/ accounts/2fa/webauthn/login/
        accounts/oidc/<provider_id>/login/ accounts/oidc/<provider_id>/login/callback/
    """,
    SIGNED_IN: """
        notices/ manage/profile/
        accounts/reauthenticate/ accounts/password/change/ accounts/password/set/
        accounts/oidc/again/ accounts/2fa/ accounts/2fa/authenticate/ accounts/2fa/reauthenticate/
        accounts/2fa/totp/activate/ accounts/2fa/totp/deactivate/ accounts/2fa/recovery-codes/
        accounts/2fa/recovery-codes/generate/ accounts/2fa/recovery-codes/download/
        accounts/2fa/webauthn/ accounts/2fa/webauthn/add/ accounts/2fa/webauthn/reauthenticate/
        accounts/2fa/webauthn/keys/<pk>/remove/ accounts/2fa/webauthn/keys/<pk>/edit/
    """,
    ROLES: """
        / actions/<action_id>/ actions/<action_id>/live/ actions/<action_id>/outcome/
        actions/<action_id>/next/ controls/ controls/budgets/ controls/limits/ controls/rules/
        controls/pauses/<pause_id>/in-flight/ deliveries/ insights/
    """,
    ("analyst", "senior"): """
        next/ bulk/ actions/<action_id>/amend/ actions/<action_id>/claim/
        actions/<action_id>/release/ actions/<action_id>/note/ actions/<action_id>/refresh/
        actions/<action_id>/stop/ actions/<action_id>/undo/ actions/<action_id>/look-up/
        actions/<action_id>/acknowledge/
    """,
    ("analyst", "senior", "compliance"): "actions/<action_id>/document/",
    ("analyst", "senior", "admin"): "controls/pause/",
    ("senior",): "actions/<action_id>/assign/ actions/<action_id>/settle/",
    ("senior", "admin"): "controls/pauses/<pause_id>/resume/ deliveries/retry/",
    ("senior", "compliance", "admin"): """
        reconciliation/ reconciliation/run/ reconciliation/explain-earlier/
        reconciliation/<finding_id>/explain/
    """,
    ("compliance",): """
        audit/ audit/events/<event_id>/ audit/actions/<action_id>/ audit/controls/ audit/access/
        audit/exports/ audit/exports/list/ audit/exports/<export_id>/
        audit/erasure/ audit/erasure/<erasure_id>/withdraw/
    """,
    ("compliance", "admin"): """
        audit/integrity/ audit/integrity/result/ audit/integrity/verify/ audit/integrity/checkpoint/
        manage/configuration/ manage/configuration/<number>/
    """,
    ("admin",): """
        deliveries/test/ deliveries/dismiss/ manage/start/ manage/health/
        manage/agents/ manage/agents/new/ manage/agents/<name>/edit/ manage/agents/<name>/rotate/
        manage/agents/<name>/keys/<key_id>/revoke/ manage/agents/<name>/revoke/
        manage/people/ manage/people/invite/ manage/people/<person_id>/
        manage/people/<person_id>/deactivate/ manage/people/<person_id>/reactivate/
        manage/people/<person_id>/reset/
        manage/people/requests/<request_id>/agree/ manage/people/requests/<request_id>/decline/
    """,
}
TABLE = {route: who for who, routes in WHO_MAY_OPEN.items() for route in routes.split()}
# allauth sends anyone who is not halfway through signing in back to the start.
HALFWAY = {"accounts/2fa/authenticate/"}


def routes_in(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        if hasattr(pattern, "url_patterns"):
            yield from routes_in(pattern.url_patterns, route)
        elif not route.lstrip("^").startswith("api/"):
            yield route or "/"


def test_the_table_lists_exactly_the_routes_that_exist():
    assert set(routes_in(get_resolver().url_patterns)) == set(TABLE)


def treatment(reply):
    if reply.status_code >= 500:
        return f"error {reply.status_code}"
    if reply.status_code == 302 and reply.url.startswith("/accounts/login/"):
        return "sent to sign in"
    return "refused" if reply.status_code == 403 else "let in"


def test_every_route_treats_every_visitor_as_the_table_says(world):
    action, (spare_agent, _, _) = world.refund(), world.add_agent("spare-bot")
    values = {
        "action_id": action.id,
        "event_id": world.events(action)[0].id,
        "export_id": uuid4(),
        "name": spare_agent.name,
        "key_id": spare_agent.keys.get().id,
        "person_id": world.person("spare", "analyst").id,
    }
    people = {role: getattr(world, role) for role in ROLES} | {"no-role": world.person("no-role")}
    clients = {name: signed_in(person) for name, person in people.items()}
    clients["signed out"] = Client()

    wrong = []
    # Signing out comes last.
    for route in sorted(TABLE, key=lambda route: route == "accounts/logout/"):
        address = "/" + re.sub(r"<(\w+)>", lambda m: str(values.get(m[1], 1)), route).lstrip("/")
        for visitor, client in clients.items():
            if visitor in TABLE[route]:
                expected = {"let in"}
            else:
                expected = {"sent to sign in" if visitor == "signed out" else "refused"}
            if route in HALFWAY or TABLE[route] == ANYONE:
                expected.add("sent to sign in")
            for send in (client.get, client.post):
                if (found := treatment(send(address))) not in expected:
                    wrong.append(f"{send.__name__} {route} as {visitor}: {found}")
    assert not wrong, "\n".join(wrong)
