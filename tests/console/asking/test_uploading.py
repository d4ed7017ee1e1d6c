import pytest
from django.db.models.functions import Now

from approvals.access import permits
from approvals.audit.wording import describe
from approvals.batches import deciding, uploads
from approvals.compliance.erasure import request_erasure
from approvals.models import Action, Event
from approvals.models.batches import Batch
from approvals.models.uploads import Upload
from approvals.values.errors import Forbidden
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    form_of,
    paid_out,
    states_of,
    tended,
)
from tests.console.asking.files import FORM, HEADER, followed, permitted, upload, workbook
from tests.console.review.reading import decide, signed_in, submit, text_of


@pytest.fixture
def client(world):
    return permitted(world.analyst)


@pytest.fixture
def payments(world):
    return [world.payment(500_000, "EUR") for _ in range(3)]


def file_for(payments, amount="1234.50"):
    return "\n".join([HEADER, *(f"{id},{amount},EUR,duplicate" for id in payments)])


def confirm(client, page):
    reply = submit(client, page, "confirm", step="stage")
    return tended(Batch.objects.get(id=reply.url.split("/")[2]))


def test_totals_are_shown_first_and_someone_else_approves(world, client, payments):
    content = f"Refunds\n{HEADER},Summary\n{payments[0]},€5.00,EUR,duplicate,<b>Paid twice</b>\n"
    page = upload(client, f"{content}\n{payments[1]},1234.50,EUR,duplicate,")
    assert "Total in EUR, 2 rows €1,239.50 Largest: €1,234.50, in row 5" in text_of(page)
    assert "<b>Paid twice</b>" in text_of(page)
    assert not Batch.objects.exists()

    batch = confirm(client, page)
    assert list(batch.rows.order_by("number").values_list("number", flat=True)) == [3, 5]
    summaries = [action.case["summary"] for action in actions_of(batch)]
    assert summaries == ["<b>Paid twice</b>", "The outage of 3 March."]
    assert Upload.objects.get().content == {}
    with pytest.raises(Forbidden, match="someone else"):
        deciding.approve(batch.id, by=world.analyst, **form_of(batch))
    paid_out(approved(batch, world.analyst2))
    assert sorted(refund["amount"] for refund in world.office.refunds) == [500, 123450]
    assert "refunds.csv Refund payment 2 €1,239.50 Ended" in text_of(client.get("/ask/uploads/"))
    assert describe(Event.objects.get(type="upload.confirmed")).startswith("analyst confirmed")


def test_a_file_saved_another_way_by_another_person_stages_only_its_new_rows(
    world, client, payments
):
    paid_out(approved(confirm(client, upload(client, file_for(payments[:2]))), world.senior))
    other = permitted(world.person("clerk"))
    rows = [["Duplicate", "eur", 1234.5, id] for id in reversed(payments)]
    header = ["REASON", "currency", "Amount", "transaction_id"]

    page = upload(other, workbook(Rows=[header, *rows[1:]]), "again.xlsx")
    assert "Every row was uploaded before" in text_of(page)
    assert submit(other, page, "confirm", step="stage").url.startswith("/ask/uploads/")
    page = upload(other, workbook(Rows=[header, *rows]), "longer.xlsx")
    assert "2 rows were uploaded before" in text_of(page)
    assert [action.target for action in actions_of(confirm(other, page))] == payments[2:]


def test_of_two_people_who_look_at_one_file_only_the_first_stages_it(world, client, payments):
    other = permitted(world.analyst2)
    mine, theirs = upload(client, file_for(payments[:2])), upload(other, file_for(payments))
    submit(client, mine, "confirm", step="stage")
    page = followed(other, submit(other, theirs, "confirm", step="stage"))
    assert "has changed since you opened the page" in text_of(page)
    assert "Stage 1 row for €1,234.50" in text_of(page)
    assert Batch.objects.count() == 1


def test_the_keys_alone_stop_a_double_when_two_confirmations_race(
    world, client, payments, monkeypatch
):
    other = permitted(world.analyst2)
    mine, theirs = upload(client, file_for(payments)), upload(other, file_for(payments))
    foreseen = uploads.forecast(Upload.objects.get(person=world.analyst2))
    confirm(client, mine)
    monkeypatch.setattr(uploads, "forecast", lambda _: foreseen)
    assert {row.status for row in confirm(other, theirs).rows.all()} == {"repeated"}
    assert Action.objects.count() == 3


def test_confirming_from_two_pages_makes_one_batch(client, payments):
    page = upload(client, file_for(payments))
    again = client.get(page.request["PATH_INFO"])
    assert confirm(client, page) == confirm(client, again)


def test_rows_that_are_alike_are_pointed_out_and_each_counts_once(client, payments):
    twice = file_for([payments[0]] * 2)
    page = upload(client, twice)
    assert "Same as row 2" in text_of(page)
    assert confirm(client, page).row_count == 2
    assert "Every row was uploaded before" in text_of(upload(client, twice))


def test_a_flagged_row_does_not_overtake_its_clean_twin_on_a_batch_already_approved(
    world, client, payments
):
    batch = confirm(client, upload(client, file_for([payments[0]] * 2)))
    deciding.approve(batch.id, by=world.senior, **form_of(batch))
    decide(signed_in(world.senior), actions_of(batch)[1], "approve", reason="Two parcels.")
    assert states_of(tended(batch)) == ["approved", "approved"]
    assert batch.decisions.get().skipped == 0


def test_a_rejected_row_can_be_asked_for_again_but_needs_its_own_look(world, client, payments):
    (first,) = actions_of(confirm(client, upload(client, file_for(payments[:1]))))
    world.reject(first, by=world.senior)
    page = upload(client, file_for(payments[:1]))
    assert "would be asked for again" in text_of(page)
    (second,) = actions_of(confirm(client, page))
    assert (second.state, second.with_batch) == ("pending", False)
    assert "Every row was uploaded before" in text_of(upload(client, file_for(payments[:1])))


def test_a_key_names_one_request(client, payments):
    def keyed(*rows):
        lines = [f"{payments[0]},{amount},EUR,duplicate,{key}" for key, amount in rows]
        return upload(client, "\n".join([f"{HEADER},Key", *lines]))

    assert "3 Row 2 has the same key" in text_of(keyed(("T-1", "5.00"), ("t-1", "6.00")))
    confirm(client, keyed(("007", "5.00")))
    assert "Every row was uploaded before" in text_of(keyed(("7", "5.00")))
    assert "used its key with other values" in text_of(keyed(("007", "6.00")))
    assert "Stage 1 row" in text_of(keyed(("008", "5.00")))


def test_a_bad_file_lists_its_rows_and_keeps_what_was_typed(client, payments):
    page = upload(client, file_for(payments, "1.234"), unit="major")
    assert page.status_code == 422
    assert "3 rows need correcting" in text_of(page)
    assert "4 Amount: “1.234” is ambiguous" in text_of(page)
    assert "The outage of 3 March." in text_of(page)
    assert not Upload.objects.exists()


def test_another_file_from_the_same_page_is_not_taken_for_a_double_click(client, payments):
    form = client.get(f"{FORM}upload/")
    for count in (1, 2, 2):
        page = upload(client, file_for(payments[:count]), page=form)
        assert f"Stage {count} row" in text_of(page)
    assert Upload.objects.count() == 2


def test_a_file_over_the_limit_is_refused(client):
    assert "at most 10 MB. Split it" in text_of(upload(client, b"x" * 11 * 2**20))
    reply = client.post(f"{FORM}upload/", CONTENT_LENGTH=str(2**30))
    assert reply.status_code == 413


@pytest.mark.parametrize("code", ["expired", "erasure", "discarded"])
def test_an_upload_that_is_never_confirmed_is_removed(world, client, payments, code):
    page = upload(client, file_for(payments))
    uploads.remove_expired_uploads()
    assert "refunds.csv is not staged yet" in text_of(client.get("/ask/"))
    if code == "expired":
        Upload.objects.update(expires_at=Now())
        uploads.remove_expired_uploads()
    elif code == "erasure":
        request_erasure(world.paid_refund().customer_id, by=world.compliance.actor)
    else:
        submit(client, page, "confirm", step="discard")
    assert not Upload.objects.exists()
    assert Event.objects.get(type="upload.removed").detail["code"] == code
    assert "no longer kept" in text_of(
        followed(client, submit(client, page, "confirm", step="stage"))
    )


def test_an_upload_is_its_uploaders_alone_and_needs_their_permit(world, client, payments):
    page = upload(client, file_for(payments))
    address = page.request["PATH_INFO"]
    assert "no longer kept" in text_of(permitted(world.analyst2).get(address, follow=True))
    assert Upload.objects.exists()
    permits.change_asking("analyst", remove=["refund_payment"], by=None)
    refused = followed(client, submit(client, page, "confirm", step="stage"))
    assert "may not ask for refund_payment" in text_of(refused)
    assert not Batch.objects.exists()
