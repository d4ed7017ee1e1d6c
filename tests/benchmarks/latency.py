import time
from unittest.mock import patch

from celery import current_app
from django.db import transaction

from approvals.lifecycle import transitions
from tests.benchmarks.figures import Ratio, in_turns

_REST = 0.05


def measure(install):
    def to_provider():
        action = install.stage()
        committed = []
        wake = transitions.wake

        def note_the_commit_and_wake(*arguments, **options):
            transaction.on_commit(lambda: committed.append(time.time()))
            wake(*arguments, **options)

        with patch.object(transitions, "wake", note_the_commit_and_wake):
            install.approve(action)
        return since(committed[0])

    def bare_hop():
        sent = time.time()
        current_app.send_task("bare.hop", [f"{install.provider.base_url}/hop"], queue="actions")
        return since(sent)

    def since(start):
        (arrived,) = install.arrivals(1)
        time.sleep(_REST)
        return (arrived - start) * 1000

    with install.worker(), install.running("scheduler", greeting="Scheduling"):
        ours, bare = in_turns(100, to_provider, bare_hop)
    yield Ratio("Approval to provider, against a Celery hop", ours, bare, "ms", at_most=5)
