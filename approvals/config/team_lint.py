"""What is allowed of teams and queues, but would leave actions waiting unseen."""

from collections.abc import Iterator

from approvals.config.resolved import Config
from approvals.config.team_tables import queue_key
from approvals.values.teams import in_words


def team_doubts(config: Config) -> Iterator[str]:
    for rule in config.rules:
        confined_to = config.teams_of(rule.queue or "")
        if confined_to and (outside := [team for team in rule.teams if team not in confined_to]):
            yield (
                f"rules.{rule.name}: {in_words(outside)} cannot see the queue {rule.queue}, so "
                f"only someone who is also in {in_words(confined_to, 'or')} can approve for them."
            )
    channels = config.notifications.values()
    named = {queue_key(queue) for channel in channels for queue in channel.queues or ()}
    for queue in config.queues if channels else ():
        if config.teams_of(queue) and queue_key(queue) not in named:
            yield f"queues.{queue}: no channel hears of it. Name it in the queues of one."
