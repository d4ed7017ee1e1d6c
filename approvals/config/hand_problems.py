"""Mistakes about the tools that people carry out by hand."""

from collections.abc import Iterator

from approvals.config.resolved import Config
from approvals.config.tool_tables import Problem
from approvals.tools.catalogue import BUILT_IN


def hand_problems(config: Config) -> Iterator[Problem]:
    by_hand = set()
    for name, tool in config.tools.items():
        connector = next((one for one in tool.routes.values() if one in config.by_hand), None)
        if connector is None:
            if tool.instructions:
                yield f"tools.{name}.instructions", "no person carries it out: use guidance"
            continue
        by_hand.add(name)
        people = f"people carry out what goes to {connector}"
        if not tool.is_write:
            yield f"tools.{name}.connector", f"{people}, so it serves no read: name another"
        elif name in BUILT_IN:
            yield f"tools.{name}", f"{people}, and {name} needs a provider's facts: rename the tool"
        for key in ("failed_when", "submitted_when", "reference", "follow"):
            if getattr(tool, key):
                yield f"tools.{name}.{key}", f"{people}, so there is no reply: remove it"
    for position, rule in enumerate(config.rules, 1):
        if rule.separate_taker and not by_hand.intersection(rule.tools or by_hand):
            fix = "no person carries out any of its tools: name one that they do, or remove it"
            yield f"rules[{position}].separate_taker", fix
