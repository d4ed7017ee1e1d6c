"""What was written for an agent, as the person who asks reads it."""

import re

from approvals.config.resolved import Config
from approvals.values.money import Money
from approvals.values.redaction import redact_text
from console.views.review.values import Reader


def for_people(message: str) -> str:
    return redact_text(re.sub(r" \(\d+ in minor units\)", "", message))


def arguments_reader(config: Config, tool: str, money: Money | None) -> Reader:
    return Reader.of(config, tool, money.currency if money else "", {}).for_arguments
