"""Which branches of a union a value was meant for, though it may fit none."""

from typing import Any

from approvals.tools.json_schema.structure import type_of, types_of


def meant_for(value: Any, branches: list[Any]) -> list[Any]:
    """Those that take its type, and whose tag it does not contradict."""
    return [
        branch
        for branch in branches
        if type_of(value) in types_of(branch) and not wrong_tags(value, branch)
    ]


def wrong_tags(value: Any, branch: Any) -> dict[str, Any]:
    """The fields to which the branch gives one fixed value, and the object another."""
    if not isinstance(value, dict):
        return {}
    return {
        name: tag
        for name, tag in tags_of(branch).items()
        if value.get(name) not in (None, "", tag)
        and str(value[name]).strip().lower() != str(tag).lower()
    }


def tags_of(branch: Any) -> dict[str, Any]:
    fields = branch.get("properties", {}) if isinstance(branch, dict) else {}
    return {
        name: choices[0] for name, field in fields.items() if len(choices := choices_of(field)) == 1
    }


def choices_of(schema: Any) -> list[Any]:
    if not isinstance(schema, dict):
        return []
    return [schema["const"]] if "const" in schema else schema.get("enum", [])
