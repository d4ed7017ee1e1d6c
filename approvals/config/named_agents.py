"""Names under `agents` that match no working agent, so that their rule or budget holds nobody."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from difflib import get_close_matches

from approvals.config.resolved import Config
from approvals.models import Agent

SECTIONS = ("rules", "budgets", "webhooks", "notifications")


def named_agents(config: Config, sections: Iterable[str] = SECTIONS) -> Iterator[tuple[str, str]]:
    """Each place in the file that names an agent, with that name."""
    for section in sections:
        tables = getattr(config, section)
        if section in ("rules", "budgets"):
            tables = {f'"{table.name}"': table for table in tables}
        for label, table in tables.items():
            for agent in table.agents or ():
                yield f"{section}.{label}.agents", agent


def agent_warnings(
    config: Config,
    sections: Iterable[str] = SECTIONS,
    *,
    agents: Iterable[tuple[str, datetime | None]] | None = None,
) -> list[str]:
    """Only warnings, since an agent may be added after its rules.

    `agents` gives each one's name and when it was revoked. By default they are read here.
    """
    revoked_at = dict(Agent.objects.values_list("name", "revoked_at") if agents is None else agents)
    working = [name for name, at in revoked_at.items() if at is None]
    warnings = []
    for place, name in named_agents(config, sections):
        if name in working:
            continue
        if name in revoked_at:
            warning = f"{name} is revoked, so this applies to no new action of that name."
        else:
            warning = f"there is no agent named {name}, so that name matches nothing."
        hint = "".join(f" Did you mean {it}?" for it in get_close_matches(name, working, n=1))
        warnings.append(f"{place}: {warning}{hint}")
    return warnings
