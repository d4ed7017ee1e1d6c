"""Every route of the console, walked by people outside a confined queue."""

import re

import pytest
from django.urls import get_resolver
from django.utils import timezone

from approvals.controls.pauses import pause
from approvals.lifecycle.asking.staging import stage
from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.sending.leases import take_lease
from approvals.models import Action, Event
from approvals.models.outbox import Delivery
from approvals.models.reconciliation import Finding
from approvals.values.ties import Ties
from tests.approvals.batches.sending import checked, refund_item
from tests.approvals.teams.staffing import FRAUD_QUEUE, away, member
from tests.console.review.reading import decide, listed, signed_in, submit, text_of, url
from tests.console.test_every_route import routes_in

POLICY = """
[[rules]]
name = "Small"
bulk = true
[[budgets]]
name = "Each customer"
per = "customer"
window = "1d"
max_count = 100
[approver_limits.analyst]
per_day = { USD = "9000" }
"""
# Only what is hidden has such an amount, payment, customer or text.
SECRETS = (".77", "txn_secret", "cus_secret", "stolen card")
VIEWS = ("waiting", "mine", "attention", "asked", "running", "done", "all")


def refund(world, payment, amount, summary="The parcel arrived broken.", **ties):
    arguments = {"transaction_id": payment, "amount": amount, "currency": "USD"}
    return stage(
        world.caller,
        idempotency_key=f"key-{Action.objects.count()}",
        tool="refund_payment",
        arguments=arguments | {"reason": "duplicate"},
        case={"summary": summary},
        **ties,
    )[0]


@pytest.fixture
def desk(world):
    """Hidden actions in every state, tied in every way to one that anybody may see."""
    world.configure(POLICY + FRAUD_QUEUE)
    world.rio = rio = member(world, "rio", "risk")

    def hidden(number, customer="cus_secret", **ties):
        world.office.add_payment(f"txn_secret{number}", 10000, "USD", customer)
        return refund(world, f"txn_secret{number}", 7177 + 100 * number, "A stolen card.", **ties)

    first = hidden(0, "cus_shared", ties=Ties("ticket-1"))
    world.open = refund(
        world, world.payment(customer="cus_shared"), 1000, ties=Ties("ticket-1", after=first.id)
    )
    world.second = refund(world, world.payment(), 1100, ties=Ties("ticket-1"))
    world.approve(world.second)
    paid = world.run(world.approve(hidden(1), rio))
    world.reject(hidden(2), rio, reason="A stolen card.")
    take_lease(world.approve(hidden(3), rio))
    world.office.fault("execute", "decline")
    world.run(world.approve(hidden(4), rio))
    world.office.clear_faults()
    teamwork.add_note(first.id, by=rio, text="A stolen card.")
    world.office.add_payment("txn_secret9", 10000, "USD", "cus_secret")
    world.batch = checked(world, [refund_item(world, "txn_secret9", 9977)])
    now = timezone.now()
    sent = dict.fromkeys(["created_at", "due_at", "give_up_at", "finished_at"], now)
    for about in ({"action": paid}, {"batch": world.batch}):
        Delivery.objects.create(
            receiver="notification:risk", event="new", state="delivered", **sent, **about
        )
    world.finding = Finding.objects.create(
        kind="repeated", found_at=now, action=paid, target=paid.target
    )
    world.pause = pause("tool", "refund_payment", by=world.senior.actor, reason="A look.")
    world.hidden = list(Action.objects.filter(queue="Fraud desk").order_by("created_at"))
    return world


def addresses(desk, **values):
    values |= {"pause_id": desk.pause.id, "name": "support-bot", "person_id": desk.rio.id}
    for route in routes_in(get_resolver().url_patterns):
        blanks = set(re.findall(r"<(\w+)>", route))
        if blanks <= values.keys() and not route.startswith(("accounts/", "oauth/")):
            yield blanks, "/" + re.sub(r"<(\w+)>", lambda m: str(values[m[1]]), route).lstrip("/")


def leaks(desk, reply):
    seen = reply.headers.get("Location", "") + reply.getvalue().decode(errors="replace")
    secrets = [*SECRETS, desk.batch.id, *(action.id for action in desk.hidden)]
    # The drawings in Insights have coordinates.
    seen = re.sub(r"(?s)<svg.*?</svg>", "", seen)
    # An action's own history names the one that it was staged after, by its id alone.
    seen = seen.replace(f"comes after {desk.hidden[0].id}", "")
    return [secret for secret in secrets if secret in seen]


def pages(desk):
    yield from (address for _, address in addresses(desk, action_id=desk.open.id))
    yield url(desk.second)
    yield url(desk.open, f"?decided={desk.hidden[0].id}")
    yield from (f"/?view={view}" for view in VIEWS)
    yield from ("/?view=all&customer=cus_shared", "/?view=all&thread=ticket-1", "/?q=today")


def test_no_page_tells_an_outsider_of_a_confined_queue(desk):
    outsider = signed_in(desk.person("outsider", "senior", "admin"))
    auditor = signed_in(desk.compliance)

    told = {page: found for page in pages(desk) if (found := leaks(desk, outsider.get(page)))}

    assert not told
    # The same walk does find them for someone who may look.
    where = ("/", "/controls/", "/controls/budgets/", "/deliveries/", "/reconciliation/")
    for page in (*where, "/insights/", "/batches/", url(desk.open), url(desk.open, "thread/")):
        assert leaks(desk, auditor.get(page)), page
    assert "Fraud desk" not in text_of(outsider.get("/controls/rules/"))
    assert "Fraud desk" not in text_of(outsider.get("/")) + text_of(
        outsider.get("/controls/teams/")
    )
    for typed in (desk.hidden[0].id, "txn_secret0", "cus_secret", "71.77"):
        assert not listed(outsider.get("/", {"q": typed}))
        assert listed(auditor.get("/", {"q": typed}))


def test_every_address_of_a_hidden_action_or_batch_is_as_if_there_were_none(desk):
    outsider, hidden = signed_in(desk.person("outsider", "senior", "admin")), desk.hidden[0]
    real = {"action_id": hidden.id, "batch_id": desk.batch.id}
    made_up = {"action_id": "act_none", "batch_id": "bat_none"}
    form = {
        "decision": "reject",
        "reason": "No.",
        "digest": hidden.digest,
        "note": "Hm.",
        "to": "rio",
    }
    before = desk.story(hidden)

    for (blanks, address), (_, other) in zip(
        addresses(desk, **real), addresses(desk, **made_up), strict=True
    ):
        for visit in (outsider.get, outsider.post) if blanks & real.keys() else ():
            statuses = {visit(each, form).status_code for each in (address, other)}
            assert statuses <= {403, 404, 405}, address

    ticked = {"action": hidden.id, f"digest:{hidden.id}": hidden.digest, "confirm": "1"}
    assert not leaks(desk, outsider.post("/bulk/", form | ticked, follow=True))
    assert not leaks(desk, outsider.post("/bulk/", {"decision": "reject", "whole_list": "1"}))
    together = {"confirm": "1", f"decision:{hidden.id}": "reject"}
    assert outsider.post(url(desk.open, "thread/"), together).status_code == 400
    assert outsider.post(f"/reconciliation/{desk.finding.id}/explain/", form).status_code == 404
    assert set(desk.story(hidden)[len(before) :]) == {"queue.access_refused"}
    assert Event.objects.filter(type="queue.access_refused", actor="outsider").exists()


def test_members_and_their_deputies_see_it(desk):
    away(desk.rio, desk.analyst2)

    for person, sees in ((desk.rio, True), (desk.analyst2, True), (desk.analyst, False)):
        assert (desk.hidden[0].id in listed(signed_in(person).get("/"))) == sees


def test_a_duplicate_of_a_hidden_action_is_still_warned_of_without_its_details(world):
    world.configure(FRAUD_QUEUE.replace('over = { USD = "70" }', 'agents = ["fraud-bot"]'))
    payment, caller = world.payment(), world.add_agent("fraud-bot")[2]
    hidden = world.refund(payment, caller=caller, summary="A stolen card.")
    twin, client = world.refund(payment), signed_in(world.analyst)

    page, queue = client.get(url(twin)), client.get("/")

    assert "Possible duplicate. The other action is in a queue that you cannot" in text_of(page)
    for secret in (hidden.id, "stolen card", "fraud-bot staged"):
        assert secret not in page.content.decode() + queue.content.decode()
    assert decide(client, twin, "approve").status_code == 422


def test_a_change_that_moves_an_action_out_of_sight_says_so(world):
    world.configure(FRAUD_QUEUE.replace('over = { USD = "70" }', 'when = "arguments.amount < 500"'))
    action, client = world.refund(), signed_in(world.analyst)
    read_back = submit(client, client.get(url(action)), "amend/", lower_amount="1.77")

    landed = client.get(submit(client, read_back, "amend/").url)

    assert "A rule has put it in a queue that you cannot see." in text_of(landed)
    assert "$1.77" not in text_of(client.get(url(action)))
