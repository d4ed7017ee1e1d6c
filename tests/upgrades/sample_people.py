"""Who may do what, and how they get in. Each function gives its part of notes.json."""

from datetime import timedelta
from unittest.mock import patch

from django.test import Client

from approvals.access import agents, cover, people, second_admin
from approvals.drafting import proposals
from approvals.policy.menu import in_console
from tests.approvals.drafting.steps import agree, propose, write
from tests.approvals.lifecycle.editing import credit
from tests.approvals.teams.staffing import away, member
from tests.console.asking.files import HEADER, permitted, upload
from tests.console.oauth.application import Application
from tests.console.review.reading import submit
from tests.console.signin.steps import give_app, sign_in

TEN_YEARS = timedelta(days=3650)


def in_teams(world, providers):
    """`deputy` approves for finance only while `treasurer` is away."""
    treasurer = member(world, "treasurer", "finance", limits={"per_action": {"USD": 40000}})
    deputy = member(world, "deputy", "support")
    with patch.object(cover, "LONGEST", TEN_YEARS):
        away(treasurer, deputy, days=TEN_YEARS.days)
    paid = credit(world, 6000, providers.shop.add_order("ord_under_cover"))
    assert world.run(world.approve(paid, by=deputy)).state == "succeeded"
    return {"covered": credit(world, 6000, "ord_covered").id}


def asking_in_the_console(world):
    requester = world.person("requester")
    client = permitted(requester)
    asked = world.refund(caller=in_console(requester))

    def uploaded(name):
        return upload(client, f"{HEADER}\n{world.payment()},5.00,USD,duplicate", name)

    # No worker has checked this batch yet.
    assert submit(client, uploaded("confirmed.csv"), "confirm", step="stage").status_code == 302
    uploaded("unconfirmed.csv")
    return {"own_request": asked.id}


def signing_in(world):
    app, _ = give_app(world.person("careful", "analyst"))
    sign_in(Client(), "careful", "not the password")
    world.person("federated", "analyst")
    people.link_single_sign_on("federated", "subject-1", by=None)
    world.person("left", "analyst")
    people.update_person("left", active=False, by=None)
    invitation = second_admin.invite("invited", roles=["compliance"], by=world.admin)
    assert second_admin.change("analyst2", roles=["senior"], by=world.admin).request
    world.add_agent("retired-bot", owner=world.senior)
    agents.rotate_key("retired-bot", overlap=timedelta(hours=1), by=None)
    agents.revoke_agent("retired-bot", by=None)
    return {"totp_secret": app.secret, "invitation": invitation.key}


def connected_by_oauth(world):
    application = Application().connect(world.analyst2)
    assert application.refresh().status_code == 200
    world.refund(caller=application.caller())
    client_id, token = application.registered["client_id"], application.tokens["refresh_token"]
    return {"oauth": {"client_id": client_id, "refresh_token": token}}


def changing_rules(world, second):
    agree(propose(world.admin, "max_count = 100", "max_count = 200"), second)
    declined = propose(world.admin, "max_count = 200", "max_count = 900")
    proposals.decline(declined.id, by=second, reason="Far too many.")
    waiting = propose(world.admin, "max_count = 200", "max_count = 300")
    write(world.admin, "max_count = 200", "max_count = 417")
    return {"proposal": waiting.id, "declined_proposal": declined.id}
