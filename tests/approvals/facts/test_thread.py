from dataclasses import replace

BY_THREAD = 'notes = { read = "get_notes", with = { about = "thread" } }\n'


def test_a_fact_can_be_read_by_the_thread_at_staging_and_again_before_sending(world, shop):
    shop.configure(keys="", facts=BY_THREAD)
    shop.notes["881"] = {"status": "open"}
    action = shop.cancel(caller=replace(world.caller, thread="881"))
    shop.notes["881"] = {"status": "solved"}

    sent = shop.send(action)

    assert action.facts["notes"] == {"status": "open"}
    assert (sent.state, sent.facts["notes"]) == ("succeeded", {"status": "solved"})
