from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.policy.quorum import Quorum

TEAMS = ["finance", "legal", "risk", "support"]


def has_one_from_each(teams, approvers):
    return any(
        all(team in theirs for team, theirs in zip(teams, chosen, strict=True))
        for chosen in permutations(approvers, len(teams))
    )


@settings(max_examples=300, deadline=None, database=None, derandomize=True)
@given(st.integers(1, 4), st.integers(0, 2), st.lists(st.sets(st.sampled_from(TEAMS)), max_size=8))
def test_whoever_is_given_room_enough_approvals_means_one_from_each_team(count, spare, arriving):
    quorum = Quorum(count + spare, TEAMS[:count])
    for teams in arriving:
        if not quorum.is_met and quorum.has_room_for(teams):
            quorum = quorum.joined_by(teams)

    assert len(quorum.approvers) <= quorum.size
    if len(quorum.approvers) == quorum.size:
        assert has_one_from_each(quorum.teams, quorum.approvers)
    # Nobody was turned away who could have completed the teams.
    assert has_one_from_each(quorum.teams, arriving) == (not quorum.teams_missing)


def test_it_says_who_is_still_needed():
    quorum = Quorum(3, TEAMS[:3])

    assert quorum.joined_by({"risk"}).still_needed == "someone in finance and someone in legal"
    assert quorum.joined_by({"risk"}, {*TEAMS}).still_needed == "someone in finance or legal"
    assert quorum.joined_by({*TEAMS}).still_needed == (
        "2 more people, each for a different one of finance, legal and risk"
    )
    assert quorum.joined_by({"legal"}, {"risk"}, {*TEAMS}).still_needed == ""
