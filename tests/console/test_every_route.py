"""Every route of the console, with every role, with none, and signed out."""

import re

import httpx
import pytest
from allauth.mfa.models import Authenticator
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from approvals.access import permits, second_admin
from approvals.access.tokens import authenticate, mint
from approvals.audit.exports.stored import queue_export
from approvals.audit.exports.writing import ExportRequest
from approvals.audit.sealing import seal
from approvals.compliance import legal_holds
from approvals.compliance.erasure import request_erasure
from approvals.controls.pauses import pause
from approvals.models import ConfigVersion
from approvals.models.reconciliation import Finding
from approvals.policy.menu import in_console
from tests.approvals.batches.sending import refund_item, sent
from tests.approvals.drafting.steps import propose
from tests.approvals.teams.staffing import away
from tests.console.oauth.application import Application
from tests.console.review.reading import signed_in
from tests.console.signin.steps import give_app, load_settings, running_provider

ROLES = ("analyst", "senior", "compliance", "admin")
SIGNED_IN = (*ROLES, "no-role")
ANYONE = (*SIGNED_IN, "signed out")

WHO_MAY_OPEN = {
    ANYONE: """
        accounts/login/ accounts/logout/ accounts/link/ accounts/2fa/webauthn/login/
        accounts/oidc/<provider_id>/login/ accounts/oidc/<provider_id>/login/callback/
        oauth/register oauth/token oauth/revoke
    """,
    SIGNED_IN: """
        notices/ manage/profile/ ask/ ask/uploads/ ask/uploads/<upload_id>/
        oauth/authorize manage/profile/connections/ manage/profile/connections/revoke/
        accounts/reauthenticate/ accounts/password/change/ accounts/password/set/
        accounts/oidc/again/ accounts/2fa/ accounts/2fa/authenticate/ accounts/2fa/reauthenticate/
        accounts/2fa/totp/activate/ accounts/2fa/totp/deactivate/ accounts/2fa/recovery-codes/
        accounts/2fa/recovery-codes/generate/ accounts/2fa/recovery-codes/download/
        accounts/2fa/webauthn/ accounts/2fa/webauthn/add/ accounts/2fa/webauthn/reauthenticate/
        accounts/2fa/webauthn/keys/<pk>/remove/ accounts/2fa/webauthn/keys/<pk>/edit/
    """,
    ROLES: """
        / actions/<action_id>/ actions/<action_id>/live/ actions/<action_id>/outcome/
        actions/<action_id>/thread/ actions/<action_id>/thread/live/
        actions/<action_id>/next/ controls/ controls/budgets/ controls/limits/ controls/rules/
        controls/teams/
        controls/pauses/<pause_id>/in-flight/ deliveries/ insights/
        insights/check/ insights/uncaught/
        batches/ batches/<batch_id>/ batches/<batch_id>/live/ batches/<batch_id>/outcome/
    """,
    ("analyst", "senior"): """
        next/ bulk/ actions/<action_id>/amend/ actions/<action_id>/claim/
        actions/<action_id>/release/ actions/<action_id>/note/ actions/<action_id>/refresh/
        actions/<action_id>/stop/ actions/<action_id>/undo/ actions/<action_id>/look-up/
        controls/cover/ actions/<action_id>/acknowledge/ actions/<action_id>/edit/
    """,
    ("analyst", "senior", "compliance"): "actions/<action_id>/document/",
    # No role opens these. Only the analyst has a permit, and has asked for something.
    ("analyst",): """
        ask/tools/<tool_name>/ ask/tools/<tool_name>/upload/ ask/tools/<tool_name>/template/
        ask/requests/<own_action_id>/
    """,
    ("analyst", "senior", "admin"): "controls/pause/ controls/cover/<cover_id>/end/",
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
        audit/retention/ audit/retention/holds/<hold_id>/release/
    """,
    ("compliance", "admin"): """
        audit/integrity/ audit/integrity/result/ audit/integrity/verify/ audit/integrity/checkpoint/
        manage/configuration/ manage/configuration/<number>/ manage/configuration/upstreams/
        manage/configuration/<number>/text/ manage/configuration/proposals/
        manage/configuration/proposals/<proposal_id>/
        manage/configuration/proposals/<proposal_id>/text/
    """,
    ("admin",): """
        deliveries/test/ deliveries/dismiss/ manage/start/ manage/health/
        manage/agents/ manage/agents/new/ manage/agents/<name>/edit/ manage/agents/<name>/rotate/
        manage/agents/<name>/keys/<key_id>/revoke/ manage/agents/<name>/revoke/
        manage/agents/<name>/connections/ manage/agents/<name>/connections/revoke/
        manage/agents/<name>/permits/give/ manage/agents/<name>/permits/withdraw/
        manage/people/asking/ manage/people/asking/withdraw/
        manage/people/ manage/people/invite/ manage/people/<person_id>/
        manage/people/<person_id>/deactivate/ manage/people/<person_id>/reactivate/
        manage/people/<person_id>/reset/
        manage/people/requests/<request_id>/agree/ manage/people/requests/<request_id>/decline/
        manage/configuration/draft/ manage/configuration/draft/discard/
        manage/configuration/draft/update/ manage/configuration/draft/text/
        manage/configuration/draft/rules/new/ manage/configuration/draft/rules/<position>/
        manage/configuration/draft/checks/new/ manage/configuration/draft/limits/<role>/
        manage/configuration/draft/budgets/new/ manage/configuration/draft/budgets/<position>/
        manage/configuration/draft/tools/<connector>/ manage/configuration/draft/review/
        manage/configuration/<number>/again/ manage/configuration/proposals/<proposal_id>/again/
        manage/configuration/proposals/<proposal_id>/answer/
    """,
}
TABLE = {route: who for who, routes in WHO_MAY_OPEN.items() for route in routes.split()}
# Their own answer, once they have signed someone out or refused a passkey, is the sign-in page.
END_AT_SIGN_IN = {"accounts/logout/", "accounts/2fa/webauthn/login/"}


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
    if reply.status_code == 302 and reply.url.startswith("/accounts/login/"):
        return "sent to sign in"
    # The view itself has read the empty form, and says what is wrong with it.
    answered = reply.request["REQUEST_METHOD"] == "POST" and reply.status_code in (400, 409, 422)
    if reply.status_code < 400 or answered:
        return "let in"
    return {403: "refused", 405: "other method"}.get(reply.status_code, f"{reply.status_code}")


@pytest.fixture
def provider(settings, monkeypatch):
    with running_provider() as provider:
        load_settings(provider.environment, settings, monkeypatch)
        provider.knows("visitor", groups=["ops"])
        yield provider


@pytest.fixture
def values(world, tmp_path, monkeypatch):
    """Something real for each part of an address, so that a 404 never passes for being let in."""
    monkeypatch.setenv("SMTP_URL", "smtp://127.0.0.1:2525")
    (tmp_path / "public").mkdir()
    (tmp_path / "public" / "terms.txt").write_text("Terms")
    world.configure(
        f'[connectors.files]\nkind = "documents"\nfolder = "{tmp_path}"\n'
        'smtp_url_env = "SMTP_URL"\nsender = "help@example.com"\n'
        '[tools.send_document]\nconnector = "files"\n'
        '[[rules]]\nname = "Tags"\ntools = ["tag_transaction"]\nqueue = "Tags"\n'
        '[[budgets]]\nname = "All"\nper = "all"\nwindow = "1d"\nmax_count = 100'
    )
    _, _, host = world.add_agent("chat-bot", ["send_document"], per_customer=True)
    caller = authenticate(mint(host, customer="cus_1", email="sample@example.com")[0])
    action = world.stage("send_document", caller=caller, path="public/terms.txt")
    spare_agent, spare = world.add_agent("spare-bot")[0], world.person("spare", "analyst")
    asker = world.person("asker", "admin")
    batch = sent(world, [refund_item(world)])
    permits.change_asking("analyst", add=["refund_payment"], by=None)
    asked = world.refund(caller=in_console(world.analyst))
    seal()
    return {
        "action_id": action.id,
        "batch_id": batch.id,
        "own_action_id": asked.id,
        "tool_name": asked.tool,
        "upload_id": "upl_gone",
        "event_id": world.events(action)[0].id,
        "export_id": queue_export(ExportRequest(format="csv"), by=world.compliance).id,
        "erasure_id": request_erasure("cus_1", by=world.compliance.actor, reference="T-1").id,
        "hold_id": legal_holds.place("cus_1", by=world.compliance.actor, reference="M-1").id,
        "finding_id": Finding.objects.create(kind="unapproved", found_at=timezone.now()).id,
        "pause_id": pause("agent", "spare-bot", by=world.senior.actor, reason="Looping.").id,
        "name": spare_agent.name,
        "key_id": spare_agent.keys.get().id,
        "number": ConfigVersion.objects.latest("number").number,
        "person_id": spare.id,
        "request_id": second_admin.change("analyst2", roles=["senior"], by=asker).request.id,
        "proposal_id": propose(asker, "max_count = 100", "max_count = 200").id,
        "position": 0,
        "role": "analyst",
        "connector": "office",
        "cover_id": away(world.senior, world.analyst).id,
        "provider_id": "sso",
        "consent": Application().consent_address(),
        "link": second_admin.invite("invited", roles=["compliance"], by=asker).key,
    }


def test_every_route_treats_every_visitor_as_the_table_says(world, values, provider):
    people = {role: getattr(world, role) for role in ROLES} | {"no-role": world.person("no-role")}
    clients = {name: signed_in(person) for name, person in people.items()}
    clients["signed out"] = Client()

    def visit(route, visitor, method):
        client, own = clients[visitor], {"pk": 0}
        if "2fa/" in route and visitor in people:
            give_app(people[visitor])
        if "<pk>" in route and visitor in people:
            passkey = {"user": people[visitor], "type": "webauthn", "data": {"name": "Laptop"}}
            own["pk"] = Authenticator.objects.create(**passkey).pk
        address = "/" + re.sub(r"<(\w+)>", lambda m: str((values | own)[m[1]]), route).lstrip("/")
        if route == "accounts/link/":
            address += f"?key={values['link']}"
        elif route == "oauth/authorize":
            address = values["consent"]
        elif route.endswith("callback/") and method == "get":
            client = signed_in(people[visitor]) if visitor in people else Client()
            asked = client.get(address.removesuffix("callback/")).url
            address = httpx.post(asked, data={"sub": "visitor"}).headers["Location"]
        found = treatment(getattr(client, method)(address))
        Authenticator.objects.all().delete()
        return found

    wrong = []
    # Signing out comes last.
    for route in sorted(TABLE, key=lambda route: route == "accounts/logout/"):
        for visitor in clients:
            found = {visit(route, visitor, method) for method in ("get", "post")}
            if visitor not in TABLE[route]:
                expected = "sent to sign in" if visitor == "signed out" else "refused"
                if expected == "refused" and route.startswith("ask/"):
                    found -= {"other method"}
                    expected = "404" if "<own_action_id>" in route else expected
            else:
                expected, found = "let in", found - {"other method"}
                if route in END_AT_SIGN_IN:
                    found = {"let in" if each == "sent to sign in" else each for each in found}
            if found != {expected}:
                wrong.append(f"{route} as {visitor}: {found}, not {expected}")
    assert not wrong, "\n".join(wrong)
