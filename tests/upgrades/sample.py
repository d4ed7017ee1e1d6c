"""An install that holds one of everything that users can store."""

from pathlib import Path

from allauth.idp.oidc.models import Token
from django.apps import apps
from django.db.models import F
from django.test import Client

from approvals.config.active import active
from approvals.connectors.registry import kind_names
from approvals.controls import configuration
from approvals.models import Action, CustomerToken
from approvals.models.connections import Connection
from approvals.models.proposals import ConfigProposal
from approvals.models.signin import AccessRequest, SignInLink
from approvals.models.uploads import Upload
from approvals.values.actors import SHELL
from tests.approvals.outbox.listeners import webhook
from tests.factories import World
from tests.upgrades import sample_actions, sample_oversight, sample_people

# Libraries bring these tables, and Secondkey has no use for them.
NEVER_USED = {
    *("auth.Group", "account.EmailAddress", "account.EmailConfirmation"),
    *("socialaccount.SocialApp", "socialaccount.SocialToken"),
}


def fill(providers, folder):
    """Gives the ids and secrets that the tests need. `folder` is the configuration's."""
    world = World(providers.office, providers.stripe)
    second_admin = world.person("admin2", "admin")
    text = Path(__file__).with_name("sample.toml").read_text("utf-8")
    text = providers.readdressed(world.config_text(text + webhook("bot", providers.listener)))
    configuration.apply(text, by=SHELL, file_name=str(folder / "secondkey.toml"))
    world.grant("get_order", "cancel_order", "credit_order", "refund_sale", "send_transfer")

    notes = sample_actions.in_every_state(world)
    notes |= sample_actions.at_every_kind(world, providers)
    notes |= sample_actions.in_a_thread(world, after=notes["half_approved"])
    notes |= sample_actions.in_batches(world)
    notes |= sample_people.in_teams(world, providers)
    notes |= sample_people.asking_in_the_console(world)
    notes |= sample_people.signing_in(world)
    notes |= sample_people.connected_by_oauth(world)
    notes |= sample_people.changing_rules(world, second_admin)
    sample_oversight.calls(world, providers)
    notes |= sample_oversight.compliance(world)
    sample_oversight.background_work(world)
    _keep_from_lapsing()
    return notes


def answers(notes):
    """What the REST API says now, by address."""
    agent = Client(headers={"Authorization": f"Bearer {notes['agent_key']}"})
    addresses = ["actions?limit=100", "changes?limit=100", "changes?limit=100&cursor=100"]
    for batch in notes["batches"].values():
        addresses += [f"batches/{batch}", f"batches/{batch}/rows"]
    replies = {address: agent.get(f"/api/v1/{address}") for address in addresses}
    assert {reply.status_code for reply in replies.values()} == {200}
    return {address: reply.json() for address, reply in replies.items()}


def left_out():
    """A new table or kind of connector shows here until the sample has it."""
    empty = {model._meta.label for model in apps.get_models() if not model._base_manager.exists()}
    used = Action.objects.filter(state="succeeded").values_list("connector", flat=True)
    kinds = {active().connectors[name].kind for name in used}
    return sorted((empty - NEVER_USED) | (set(kind_names()) - kinds))


def _keep_from_lapsing():
    """These last for days at most, and later versions must be able to try them."""
    lapsing = AccessRequest, ConfigProposal, Connection, CustomerToken, SignInLink, Token, Upload
    for model in lapsing:
        model.objects.update(expires_at=F("expires_at") + sample_people.TEN_YEARS)
