import pytest

from approvals.controls.restoring import return_doubtful_to_people
from tests.approvals.batches.sending import actions_of
from tests.approvals.combined.transfers import OTHER_PAYEE, confirmed, make_editable, uploaded
from tests.approvals.lifecycle.editing import edited
from tests.approvals.teams.staffing import FRAUD_QUEUE, member
from tests.console.asking.files import permitted
from tests.console.asking.test_asking import previewed
from tests.console.review.reading import signed_in, text_of

LEFT_OUT = "Every row was uploaded before"


@pytest.fixture
def clerk(world, bank):
    make_editable(world)
    return permitted(world.person("clerk"), "send_transfer")


def first_row(clerk, payment, **values):
    return actions_of(confirmed(clerk, uploaded(clerk, payment, **values)))[0]


def test_the_list_of_batches_offers_an_upload_only_to_those_who_may_ask(world):
    assert "Upload a spreadsheet" in text_of(permitted(world.analyst).get("/batches/"))
    assert "Upload a spreadsheet" not in text_of(signed_in(world.senior).get("/batches/"))


def test_a_key_that_was_used_for_another_payee_refuses_the_file(world, clerk):
    first_row(clerk, payment := world.payment())

    assert LEFT_OUT in text_of(uploaded(clerk, payment))
    assert "used its key with other values" in text_of(uploaded(clerk, payment, payee=OTHER_PAYEE))


def test_an_edited_row_is_left_out_whether_or_not_the_file_has_the_edit(world, clerk):
    world.approve(edited(first_row(clerk, payment := world.payment()), world.senior, amount=3000))

    for amount in ("25.50", "30.00"):
        page = text_of(uploaded(clerk, payment, amount))
        assert LEFT_OUT in page
        assert "Before: Approved" in page
    assert "used its key with other values" in text_of(uploaded(clerk, payment, "31.00"))


def test_an_edited_row_with_no_key_that_comes_again_as_edited_is_a_duplicate(world, clerk):
    edited(first_row(clerk, payment := world.payment(), key=""), world.senior, amount=3000)

    again = first_row(clerk, payment, amount="30.00", key="")

    assert [warning["code"] for warning in again.warnings] == ["possible_duplicate"]
    assert not again.with_batch


def test_a_row_that_was_edited_and_then_rejected_is_asked_for_again(world, clerk):
    world.reject(edited(first_row(clerk, payment := world.payment()), world.senior, amount=3000))

    assert "would be asked for again" in text_of(uploaded(clerk, payment))


def test_a_row_that_may_have_been_paid_before_a_restore_is_never_asked_for_again(world, clerk):
    action = first_row(clerk, payment := world.payment())
    return_doubtful_to_people()
    world.reject(action, reason="The bank shows it as paid.")

    assert LEFT_OUT in text_of(uploaded(clerk, payment))


def test_its_uploader_is_not_shown_what_a_reviewer_typed_into_a_sensitive_field(world, clerk):
    new = edited(first_row(clerk, world.payment()), world.senior, payee=OTHER_PAYEE)
    url = f"/batches/{new.batch_id}/"

    assert "Other Payee" in signed_in(world.analyst).get(url).text
    assert "Other Payee" not in clerk.get(url).text


def test_a_preview_warns_of_a_hidden_action_without_its_details(world):
    world.configure(FRAUD_QUEUE)
    ray = member(world, "ray", "risk")
    hidden = world.reject(world.refund(payment := world.payment(), 9876), ray)

    assert "$98.76" in text_of(previewed(permitted(ray), payment))
    page = text_of(previewed(permitted(world.analyst), payment))
    assert "another team's queue" in page
    assert "98.76" not in page
    assert hidden.id not in page
