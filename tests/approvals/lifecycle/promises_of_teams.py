"""The steps and checks that teams and cover add to the state machine."""

from contextlib import suppress
from itertools import permutations

from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from approvals.access import cover
from approvals.access.people import update_person
from approvals.compliance.report import controls_report
from approvals.config.active import active
from approvals.models import Action, User
from approvals.values.errors import Refusal
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.approvals.teams.staffing import away

TWO_TEAMS = '[[rules]]\nname = "Teams"\nover = { USD = "20" }\nteams = ["support", "finance"]\n'
CONFINED = '[[rules]]\nname = "Kept"\nqueue = "Risk"\n[queues.Risk]\nteams = ["risk"]\n'
# The senior stays in risk, since the other steps act as them in every queue.
TEAMS = {
    "analyst": ["support"],
    "analyst2": ["finance", "support"],
    "senior": ["finance", "risk"],
    "owner": ["risk", "support"],
}

people = st.sampled_from(list(TEAMS))


class TeamsAndCover:
    def form_teams(self):
        self.sent = set()
        for name, teams in TEAMS.items():
            update_person(name, teams=teams, by=None)

    @rule(absent=people, deputy=people)
    def cover_begins_or_ends(self, absent, deputy):
        person = getattr(self.world, absent)
        if running := cover.not_over().filter(absent=person).first():
            cover.end_cover(running.pk, by=person)
        else:
            with suppress(Refusal):
                away(person, getattr(self.world, deputy))

    @rule(who=people, team=st.sampled_from(["support", "finance"]))
    def someone_joins_or_leaves_a_team(self, who, team):
        update_person(who, teams={*User.objects.get(username=who).teams} ^ {team}, by=None)

    @rule(
        policy=st.sampled_from([TWO_TEAMS, TWO_TEAMS, CONFINED, TWO_TEAMS + CONFINED]),
        number=st.integers(0, 99),
        order=st.permutations(list(TEAMS)),
        leaves=st.booleans(),
    )
    def teams_approve(self, policy, number, order, leaves):
        """Each tries for whoever they cover, and then for themself."""
        self.configure(policy)
        if not cover.not_over().exists():
            self.cover_begins_or_ends(order[1], order[0])
        self.stage(number, number, 2100 + number, tag=False, approve=False)
        action = Action.objects.filter(state="pending").order_by("created_at", "id").last()
        for name in order if action else ():
            covered = cover.not_over().filter(deputy__username=name)
            for holder in (*covered.values_list("absent__username", flat=True), name):
                with self.trying():
                    by = getattr(self.world, name)
                    self.world.approve(action, by, reason="Checked.", approve_as=holder)
        if leaves:
            self.someone_joins_or_leaves_a_team(order[0], "support")
        self.work(None)

    @invariant()
    def what_was_just_sent_had_its_teams(self):
        """No step changes a team after it has sent something, so they still stand as they did."""
        for action in Action.objects.exclude(first_sent_at=None).exclude(id__in=self.sent):
            self.sent.add(action.id)
            approvals = list(action.approvals.filter(voided_at=None))
            holders = [one.on_behalf_of or one.person for one in approvals]
            deputies = [one.person for one in approvals if one.on_behalf_of]
            assert len({*holders, *deputies}) == len(holders) + len(deputies)
            assert action.owner not in (*holders, *deputies)
            teams = action.required_teams
            assert any(
                all(team in person.teams for team, person in zip(teams, chosen, strict=True))
                for chosen in permutations(holders, len(teams))
            )
            is_confined = bool(active().teams_of(action.queue))
            assert not is_confined or all("risk" in person.teams for person in holders)
            marks = {"teams": teams, "cover": deputies, "confined": is_confined and holders}
            self.reached.update(f"sent with {name}" for name, has in marks.items() if has)

    def the_log_agrees_about_teams_and_cover(self):
        exceptions = controls_report(*ALL_TIME).exceptions
        controls = ("teams", "cover", "role", "independent", "action_limit")
        assert not [found for found in exceptions if found.control in controls]
