"""Who did something, as the audit log names them."""

from typing import Literal, NamedTuple


class Actor(NamedTuple):
    kind: Literal["person", "agent", "system", "provider", "shell", "anonymous"]
    name: str
    # The person for whom an agent acts, if there is one.
    acting_for: str = ""


WORKER = Actor("system", "worker")
SCHEDULER = Actor("system", "scheduler")
POLICY = Actor("system", "policy")
SHELL = Actor("shell", "command line")
ANONYMOUS = Actor("anonymous", "anonymous")
