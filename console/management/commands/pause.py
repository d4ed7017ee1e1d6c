from typing import Annotated

import typer
from django.core.management import CommandError

from approvals.controls import pauses
from approvals.models import Pause
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from console.management.base import CommandWithoutPages

Agent = Annotated[str | None, typer.Option(help="Only this agent's actions.")]
Tool = Annotated[str | None, typer.Option(help="Only this tool's actions.")]


def scope_of(agent: str | None, tool: str | None) -> tuple[Pause.Scope, str]:
    if agent is not None and tool is not None:
        raise CommandError("Give --agent or --tool, not both. A pause covers one of them.")
    if agent is not None:
        return Pause.Scope.AGENT, agent.strip().lower()
    if tool is not None:
        return Pause.Scope.TOOL, tool.strip().lower()
    return Pause.Scope.ALL, ""


class Command(CommandWithoutPages):
    help = "Stop sending: everything, one agent's actions or one tool's."

    def handle(
        self,
        reason: Annotated[str, typer.Option(help="Everyone sees this in the console.")],
        agent: Agent = None,
        tool: Tool = None,
    ) -> None:
        try:
            pause = pauses.pause(*scope_of(agent, tool), by=SHELL, reason=reason)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        in_flight = list(pauses.in_flight(pause))
        self.stdout.write(f"Paused {pause.subject}. In flight: {len(in_flight) or 'nothing'}.")
        for action in in_flight:
            self.stdout.write(f"  {action.id}  {action.state}  {action.tool}  {action.money or ''}")
