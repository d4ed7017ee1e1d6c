"""What people changed in a request on its way to this action."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.agents.changes import comparable
from approvals.config.active import version
from approvals.models import Action, Remark
from approvals.tools.formats import Path
from approvals.values.changes import changed_places
from approvals.values.states import State
from console.views.review.showing.comparison import Comparison, FieldChange
from console.views.review.showing.differences import ABSENT, Mark
from console.views.review.showing.list_change import Side
from console.views.review.showing.scalars import muted
from console.views.review.showing.text_change import NO_CHANGE
from console.views.review.values import TOP, Reader


@dataclass
class Edit(Comparison):
    original: Action
    edited: Action

    def __post_init__(self) -> None:
        old, new = comparable(self.original, self.edited)
        changed = {str(steps[0]): None for steps in changed_places(old, new)}
        replaces = self.tool.replaces if self.tool else {}
        for name in self.reader.declared.in_order(changed, ()):
            before, after = (
                Side(values.get(name, ABSENT), _reader(action), TOP.inside(values, name))
                for values, action in ((old, self.original), (new, self.edited))
            )
            key = replaces[name].key if name in replaces else ()
            self._compare((self.reader.label((name,)),), before, after, key)
        self.fields = [_as_edited(each) for each in self.fields if each.mark != Mark.UNCHANGED]
        self.lists = [each for each in self.lists if not each.is_unchanged]
        self.texts = [each for each in self.texts if each.summary != NO_CHANGE]

    @cached_property
    def reason(self) -> str:
        remark = self.original.remarks.filter(kind=Remark.Kind.AMENDMENT).first()
        return remark.text if remark else ""

    def _row_fields(self, path: Path, old_rows: list[Any]) -> set[str]:
        return {name for row in old_rows if isinstance(row, dict) for name in row}


def edits_up_to(action: Action) -> list[Edit]:
    """Oldest first, and with the one that replaced it, if one did."""
    later, edits = action.superseded_by if action.state == State.SUPERSEDED else action, []
    while later.editors and (earlier := later.amends):
        if later.edited:
            tool = version(later.config_id).tools.get(later.tool)
            edits.append(Edit(tool, _reader(later), earlier, later))
        later = earlier
    return edits[::-1]


def _reader(action: Action) -> Reader:
    config = version(action.config_id)
    return Reader.of(config, action.tool, action.currency, action.facts).for_arguments


def _as_edited(change: FieldChange) -> FieldChange:
    """A field that was there and is no longer given was taken out by the editor."""
    return change if change.mark else change._replace(after=muted("Left out"), mark=Mark.CHANGED)
