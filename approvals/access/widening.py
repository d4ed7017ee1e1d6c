"""Which changes to a person would let them approve or manage more than they can now."""

from typing import Any

from approvals.access.limits import KINDS, is_higher, lower_of
from approvals.access.links import GUARDED_ROLES
from approvals.config.resolved import Config
from approvals.models import Role, User
from approvals.policy.authority import limits_of

Standing = dict[str, Any]


def powers(standing: Standing) -> set[str]:
    """A senior can do whatever an analyst can."""
    return {*standing["roles"], *([Role.ANALYST] if Role.SENIOR in standing["roles"] else [])}


def gains_power(before: Standing, after: Standing) -> bool:
    """A deciding role, the admin role that could agree to one, a team, or reactivation."""
    new_roles = GUARDED_ROLES & {*after["roles"]} - powers(before)
    new_teams = {*after.get("teams", ())} - {*before.get("teams", ())}
    return bool(new_roles or new_teams) or (after["active"] and not before["active"])


def gains_limit(before: Standing, after: Standing, config: Config) -> bool:
    old, new = as_person(before), as_person(after)
    if not new.decides:
        # There is nothing to compare with yet, and a role may come later through single sign-on.
        return bool(new.limits != old.limits)
    in_force = limits_of(old, config), limits_of(new, config)
    return any(
        is_higher(new.limits.get(kind), old.limits.get(kind))
        or is_higher(getattr(in_force[1], kind), getattr(in_force[0], kind))
        for kind in KINDS
    )


def only_the_cuts(before: Standing, after: Standing, config: Config) -> Standing:
    """The person with all that the change takes away, and nothing that it gives."""
    limits, old, new = dict(before["limits"]), as_person(before), as_person(after)
    for kind in KINDS if old.decides and new.decides else ():
        was, wanted = (getattr(limits_of(each, config), kind) for each in (old, new))
        if new.limits.get(kind) != old.limits.get(kind) and is_higher(was, wanted):
            limits[kind] = lower_of(wanted, was)
    cut = {"limits": limits, "active": before["active"] and after["active"]}
    cut["teams"] = [team for team in before.get("teams", ()) if team in after.get("teams", ())]
    cut["roles"] = [role for role in before["roles"] if role in powers(after)]
    # A senior who becomes an analyst goes on deciding, unless analysts have a higher limit.
    stepped_down = cut | {"roles": [role for role in after["roles"] if role in powers(before)]}
    steps_down = Role.SENIOR in {*before["roles"]} - {*after["roles"]}
    return stepped_down if steps_down and not gains_limit(before, stepped_down, config) else cut


def as_person(standing: Standing) -> User:
    """Never saved. Counted as active, since their limits matter again if they return."""
    return User(roles=standing["roles"], limits=standing["limits"], teams=standing.get("teams", []))
