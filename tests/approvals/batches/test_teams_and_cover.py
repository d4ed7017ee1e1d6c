from dataclasses import replace

from approvals.access import cover
from approvals.batches import deciding
from approvals.batches.groups import Kind, groups_of
from approvals.compliance.report import controls_report
from approvals.models import Approval, Event
from tests.approvals.batches.sending import (
    approved,
    checked,
    form_of,
    paid_out,
    refund_item,
    states_of,
    tended,
)
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, away, member, refusal
from tests.console.review.reading import listed, signed_in, submit, text_of


def three(world, **options):
    """Only their total of $76.50 is over a threshold."""
    return checked(world, [refund_item(world) for _ in range(3)], **options)


def test_a_total_that_needs_two_teams_gets_one_from_each_even_while_it_is_applied(world):
    world.configure(BOTH_TEAMS)
    sam, sue = (member(world, name, "support") for name in ("sam", "sue"))
    fay, batch = member(world, "fay", "finance"), three(world)
    form = form_of(batch)
    assert refusal(approved, batch, world.senior).code == "team_required"
    deciding.approve(batch.id, by=sam, **form)
    assert refusal(deciding.approve, batch.id, by=sue, **form).code == "team_required"
    assert states_of(paid_out(approved(batch, fay, form))) == ["succeeded"] * 3
    assert not controls_report(*ALL_TIME).exceptions


def test_a_deputy_decides_a_batch_for_one_person_and_counts_once(world):
    world.configure(BOTH_TEAMS)
    sam, fay = member(world, "sam", "support"), member(world, "fay", "finance")
    away(fay, sam)
    batch, client = three(world), signed_in(sam)
    form, page = form_of(batch), client.get(f"/batches/{batch.id}/")
    assert "As yourself (support) For fay (finance)" in text_of(page)
    submit(client, page, "decide", decision="approve", approve_as="fay")
    assert Event.objects.get(type="batch.approved").detail["on_behalf_of"] == "fay"
    assert refusal(deciding.approve, batch.id, by=fay, **form).code == "already_approved"
    assert states_of(tended(batch)) == ["pending"] * 3
    assert {approval.on_behalf_of for approval in Approval.objects.all()} == {fay}
    for person in (sam, fay):
        assert refusal(approved, batch, person).code == "already_approved"


def test_a_deputy_has_the_lower_daily_limit_and_no_say_once_the_cover_ends(world):
    world.configure(FRAUD_QUEUE)
    deputy = world.analyst
    limited = away(member(world, "lee", "risk", limits={"per_day": {"USD": 6000}}), deputy)
    batch = three(world)
    assert refusal(approved, batch, deputy).code == "over_daily_limit"
    cover.end_cover(limited.pk, by=limited.absent)
    period = away(member(world, "ray", "risk"), deputy)
    deciding.approve(batch.id, by=deputy, **form_of(batch))
    cover.end_cover(period.pk, by=period.absent)
    assert states_of(tended(batch)) == ["pending"] * 3


def test_a_batch_in_a_confined_queue_is_there_only_for_its_team_compliance_and_its_sender(world):
    world.configure(FRAUD_QUEUE)
    ray = member(world, "ray", "risk")
    batch = three(world, caller=replace(world.caller, key=None, person=world.analyst2), name="Ring")
    outsider, url = signed_in(world.senior), f"/batches/{batch.id}/"
    assert {outsider.get(url + more).status_code for more in ("", "live/", "outcome/")} == {404}
    assert "Ring" not in outsider.get("/batches/").text + outsider.get("/").text
    assert refusal(deciding.stop, batch.id, by=world.senior).code == "not_found"
    form = {"reason": "No.", **form_of(batch)}
    assert refusal(deciding.reject, batch.id, by=world.senior, **form).code == "not_found"
    assert refusal(deciding.reject, batch.id, by=world.analyst2, **form).code == "outside_queue"
    for person in (ray, world.compliance, world.analyst2):
        page = signed_in(person).get(url)
        assert listed(page) == ["1", "2", "3"]
        assert ('id="decide"' in page.text) == (person == ray)


def test_a_flagged_row_in_a_confined_queue_is_hidden_and_the_rest_are_not(world):
    world.configure(
        '[[rules]]\nname = "Odd"\nwhen = "arguments.amount == 666"\nwarn = "An odd sum."\n'
        'queue = "Fraud desk"\n[queues."Fraud desk"]\nteams = ["risk"]'
    )
    batch = checked(world, [refund_item(world), refund_item(world, amount=666)])
    assert groups_of(batch.rows.all())[Kind.SET_APART].count == 1
    client, url = signed_in(world.analyst), f"/batches/{batch.id}/"
    page = client.get(url)
    assert listed(page) == ["1"]
    assert "6.66" not in page.text + client.get(url + "outcome/").getvalue().decode()
    submit(client, page, "decide", decision="approve")
    assert states_of(tended(batch)) == ["approved", "pending"]
