"""Tables, constraints and triggers. Every module in this folder is loaded."""

from importlib import import_module
from pkgutil import iter_modules

from approvals.models.actions import Action, ActionPersonal, Attention
from approvals.models.agents import Agent, AgentKey, Customer, CustomerToken
from approvals.models.controls import ConfigVersion, Pause
from approvals.models.decisions import Approval, Attempt, Remark
from approvals.models.events import Event, EventPersonal
from approvals.models.people import Role, User
from approvals.models.pins import Drift

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = [
    "Action",
    "ActionPersonal",
    "Agent",
    "AgentKey",
    "Approval",
    "Attempt",
    "Attention",
    "ConfigVersion",
    "Customer",
    "CustomerToken",
    "Drift",
    "Event",
    "EventPersonal",
    "Pause",
    "Remark",
    "Role",
    "User",
]
