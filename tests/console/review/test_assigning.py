from tests.console.review.reading import submit, text_of, url

WARNING = "analyst has too low a limit, and so cannot approve this."


def test_assigning_to_someone_who_cannot_approve_warns_before_and_after(world, senior):
    def assign(to):
        submit(senior, senior.get(url(action)), "assign/", to=to)
        return text_of(senior.get(url(action)))

    world.configure('[approver_limits.analyst]\nper_action = { USD = "10.00" }')
    action = world.refund()
    before = text_of(senior.get(url(action)))
    assert "analyst (cannot approve: has too low a limit)" in before
    assert "senior (cannot" not in before
    assert WARNING in assign("analyst")
    assert WARNING not in assign("senior")
