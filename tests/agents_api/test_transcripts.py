import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.agents.transcripts import transcript_of
from approvals.audit.transcript_versions import digest_of, messages_at, parts_of
from approvals.compliance.erasure import request_erasure
from approvals.compliance.holdings import Holdings, find_customer
from approvals.models import Action, Event, EventPersonal
from approvals.models.threads import Transcript
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid
from tests.agents_api.clients import Rest, events
from tests.agents_api.test_threads import staged
from tests.approvals.audit.integrity import integrity_problem


def said(*texts):
    return [{"role": "user", "text": text} for text in texts]


def put(client, thread, messages, **more):
    path = f"/api/v1/threads/{quote(thread, safe='')}/transcript"
    return client.client.put(path, json.dumps({"messages": messages, **more}), "application/json")


def action_in(thread, client, payment, key="k"):
    return Action.objects.get(id=staged(client, payment, key, thread=thread).json()["id"])


def everything_kept():
    return str([list(table.objects.values()) for table in (Transcript, Event, EventPersonal)])


def test_it_reaches_the_action_whether_sent_before_or_after_and_however_spelt(world, rest):
    for key, thread in enumerate(["881", "a/b//transcript", "/é ?#%2F/", "ada@example.com"]):
        assert put(rest, thread, said("Before.")).json()["thread"] == thread
        action = action_in(thread, rest, world.payment(), str(key))
        assert transcript_of(action).messages == said("Before.")

        put(rest, thread, said("Before.", "After."))
        assert (transcript_of(action).version, len(transcript_of(action).messages)) == (2, 2)
    assert transcript_of(world.refund()) is None


def test_a_thread_is_scoped_like_an_idempotency_key(world, rest, host):
    one, two = host.for_customer("cus_1"), host.for_customer("cus_2", thread="t")
    put(rest, "t", said("Plain."))
    put(Rest(world.add_agent("other")[1]), "t", said("Other."))
    put(one, "t", said("One."))
    put(host, "t", said("Two."), customer="cus_2")

    for client, customer, text in (
        (rest, "cus_1", "Plain."),
        (one, "cus_1", "One."),
        (two, "cus_2", "Two."),
    ):
        action = action_in("t", client, world.payment(customer=customer))
        assert transcript_of(action).messages == said(text)
    assert put(host, "t", []).json()["errors"][0]["field"] == "customer"
    assert put(one, "t", [], customer="cus_2").status_code == 422
    assert put(two, "another", []).status_code == 403


def test_it_is_masked_like_a_summary_and_takes_turns_as_applications_hold_them(rest):
    turns = [
        {"role": "User", "text": " 4242 4242 4242 4242\n\x00\ud83d"},
        {"role": "tool", "text": None},
    ]

    assert put(rest, "t", turns).status_code == 200

    assert "4242 4242" not in everything_kept()
    stored = Transcript.objects.get()
    assert [message["role"] for message in stored.messages] == ["user", "tool"]
    assert messages_at(stored.id, 1) == stored.messages


def test_what_is_wrong_or_too_large_is_refused_and_none_of_it_is_kept(rest):
    for messages, field in (
        ([{"role": "robot", "text": "secretive"}], "messages.0.role"),
        ([{"role": "user", "content": "secretive"}], "messages.0.text"),
        (said("x" * 200_001), "messages.0.text"),
        (said("") * 3001, "messages"),
        ("secretive", "messages"),
    ):
        assert put(rest, "t", messages).json()["errors"][0]["field"] == field
    assert put(rest, "t", said("x" * 200_000) * 6).status_code == 413
    assert put(rest, "x" * 256, []).status_code == put(rest, " ", []).status_code == 422
    assert "secretive" not in everything_kept()
    assert put(rest, "t", said("Hello.") * 3000).status_code == 200


def test_every_version_can_be_rebuilt_and_each_costs_only_what_is_new(rest):
    turns = [text for n in range(40) for text in (f"Turn {n}. " + "word " * 50, "Yes.")]
    versions = [said(f"It is {n} o'clock.", *turns[max(0, n - 50) : n]) for n in range(2, 80, 2)]
    replies = [put(rest, "t", messages).json() for messages in versions]
    stored = Transcript.objects.get()

    assert put(rest, "t", versions[-1]).json() == replies[-1]
    for event, messages in zip(events("transcript.stored"), versions, strict=True):
        assert len(event.personal.canonical) < 550
        assert event.detail["digest"] == digest_of(stored.salt, messages)
    assert [messages_at(stored.id, n) for n in (1, 30, 40)] == [versions[0], versions[29], None]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("abcd", max_size=12), st.text("abcd", max_size=12))
def test_the_parts_of_any_version_add_up_to_it(before, after):
    before, after = said(*before), said(*after)
    parts = parts_of(after, before)

    runs = [before[slice(*part)] if isinstance(part, list) else [part] for part in parts]
    assert [message for run in runs for message in run] == after


@pytest.mark.parametrize("change", [{"messages": said("Forged.")}, {"thread": "other"}, None])
def test_the_integrity_check_finds_one_that_was_changed_or_removed(rest, change):
    put(rest, "t", said("Hello."))
    assert not integrity_problem()
    Transcript.objects.update(**change) if change else Transcript.objects.all().delete()

    assert "Transcript" in integrity_problem()


def test_erasing_a_customer_takes_every_thread_that_is_theirs_or_names_them(world, rest, host):
    payment = world.payment(customer="cus_1")
    world.reject(action_in("staged", rest, payment))
    put(rest, "staged", said("Lovelace staged."))
    put(host.for_customer("cus_1"), "Lovelace", said("Nothing came of it."))
    put(rest, "loose", said(f"Lovelace here, about\n{payment}."))
    put(rest, "loose", said("That turn is gone."))
    put(rest, "kept", said("cus_12"))
    put(host.for_customer("cus_2"), "staged", said(payment))

    assert Holdings("cus_1").removable["Transcripts, with all their versions"] == 3
    request_erasure("cus_1", by=SHELL)

    assert "Lovelace" not in everything_kept()
    kept = Transcript.objects.order_by("thread")
    assert [messages_at(each.id, 1) for each in kept] == [said("cus_12"), said(payment)]
    assert not Holdings("cus_1").remnants
    assert not integrity_problem()


def test_a_thread_that_is_nobodys_is_erased_by_its_name(world, rest, host):
    put(rest, "ada@example.com", said("I am Lovelace."))
    put(host.for_customer("cus_1"), "theirs", said("Hello."))
    with pytest.raises(Invalid, match="customer cus_1"):
        find_customer("theirs")
    assert Holdings(find_customer("ada@example.com")).removable

    assert request_erasure("ada@example.com", by=SHELL).done_at
    assert request_erasure("cus_1", by=SHELL).done_at

    assert not any(text in everything_kept() for text in ("Lovelace", "ada@", "Hello."))
    assert not integrity_problem()
