from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals.models.reconciliation import Finding
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL

PAGE = "/reconciliation/"


@pytest.fixture
def finding(world):
    world.office.refund_in_dashboard(world.payment(), 1234, action_id="<b>lost</b>\x1b")
    reconcile(by=SHELL)
    return Finding.objects.get()


def test_a_finding_is_shown_as_text_and_moves_once_it_is_explained(world, client, finding):
    client.force_login(world.compliance)
    page = client.get(PAGE).text
    assert "$12.34" in page
    assert "<b>lost" not in page

    client.post(f"{PAGE}{finding.id}/explain/", {"note": "Agreed by phone."})

    assert "Nothing to explain" in client.get(PAGE).text
    assert "Agreed by phone." in client.get(PAGE, {"view": "closed"}).text


def test_a_note_that_is_refused_is_not_lost(world, client, finding):
    client.force_login(world.senior)
    response = client.post(f"{PAGE}{finding.id}/explain/", {"note": "Agreed by phone." * 400})
    assert response.status_code == 422
    assert "Agreed by phone." in response.text
    assert client.post(f"{PAGE}{10**30}/explain/", {"note": "x"}).status_code == 302
    assert client.get(PAGE, {"last_run": "x"}).status_code == 400


def test_an_analyst_can_neither_see_nor_explain(world, client, finding):
    client.force_login(world.analyst)
    assert client.get(PAGE).status_code == 403
    assert client.post(f"{PAGE}{finding.id}/explain/", {"note": "x"}).status_code == 403


def test_the_page_does_not_claim_agreement_when_nothing_could_be_compared(world, client):
    world.office.always_reply("list", {}, 404)
    world.stripe.fault("list", "500")
    reconcile(by=SHELL)
    client.force_login(world.admin)
    page = client.get(PAGE).text
    for words in ("Cannot be compared", "No answer", "Nothing has been compared"):
        assert words in page


def test_the_command_fails_while_something_is_unexplained(world, finding, capsys):
    with pytest.raises(CommandError, match="to explain"):
        call_command("reconcile")
    printed = capsys.readouterr().out
    assert "refund_payment at office: 1 at the provider" in printed
    assert "$12.34" in printed
    assert "\x1b" not in printed


def test_the_command_passes_when_the_books_agree_and_names_a_bad_date(world, capsys):
    world.paid_refund()
    call_command("reconcile", "--since", "yesterday")
    assert "1 at the provider, 0 updated here, 0 to explain" in capsys.readouterr().out
    with pytest.raises(CommandError, match="soon"):
        call_command("reconcile", "--since", "soon")


def test_refunds_from_before_the_install_are_explained_at_once_and_no_others(world, client):
    payment, last_week = world.payment(), (timezone.now() - timedelta(days=7)).isoformat()
    for _ in range(3):
        earlier = world.office.refund_in_dashboard(payment, 100)
        world.office.ledger.change("refunds", earlier, created_at=last_week)
    later = world.office.refund_in_dashboard(payment, 100)
    world.office.ledger.change("refunds", later, created_at=timezone.now().isoformat())
    reconcile(by=SHELL)
    client.force_login(world.compliance)
    assert "3 of these were made before" in client.get(PAGE).text

    client.post(f"{PAGE}explain-earlier/")

    assert [each.subject for each in Finding.objects.filter(explanation=None)] == [later]
