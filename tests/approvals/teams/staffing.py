"""People in teams, and the rules that need them."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.access import cover
from approvals.access.people import update_person
from approvals.values.errors import Refusal

BOTH_TEAMS = '[[rules]]\nname = "Large"\nover = { USD = "50" }\nteams = ["support", "finance"]\n'
FRAUD_QUEUE = (
    '[[rules]]\nname = "Suspect"\nover = { USD = "70" }\nqueue = "Fraud desk"\n'
    '[queues."Fraud desk"]\nteams = ["risk"]\n'
)


def member(world, name, *teams, role="analyst", **more):
    world.person(name, role)
    return update_person(name, teams=teams, by=None, **more)


def away(person, deputy, days=7, **more):
    until = timezone.now() + timedelta(days=days)
    named = cover.name_deputy(deputy.username, by=person, until=until, **more)
    deputy.refresh_from_db()
    return named


def refusal(function, *arguments, **options):
    with pytest.raises(Refusal) as raised:
        function(*arguments, **options)
    return raised.value
