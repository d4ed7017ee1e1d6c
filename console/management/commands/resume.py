from django.core.management import CommandError

from approvals.controls import pauses
from approvals.models import Pause
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from console.management.base import CommandWithoutPages
from console.management.commands.pause import Agent, Tool, scope_of


class Command(CommandWithoutPages):
    help = "End the pause on everything, on one agent or on one tool. Other pauses stay."

    def handle(self, agent: Agent = None, tool: Tool = None) -> None:
        scope, name = scope_of(agent, tool)
        pause = Pause.objects.in_force().filter(scope=scope, name=name).first()
        if pause is None:
            asked = Pause(scope=scope, name=name)
            raise CommandError(f"There is no pause on {asked.subject}. {_in_force()}")
        try:
            pauses.resume(pause.id, by=SHELL)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        self.stdout.write(f"Resumed {pause.subject}. {_in_force()}")


def _in_force() -> str:
    subjects = [pause.subject for pause in Pause.objects.in_force().order_by("id")]
    return f"Still paused: {', '.join(subjects)}." if subjects else "Nothing is paused."
