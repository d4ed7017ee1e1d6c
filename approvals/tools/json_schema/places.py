"""Where a dotted path leads in a schema."""

from typing import Any

from approvals.tools.json_schema.structure import item_schema, parts, types_of
from approvals.values.paths import Step


def place_of(schema: Any, path: str) -> tuple[list[Step], list[Any]]:
    """The steps to the value, and each schema that is declared for it.

    The schema decides whether a dot is part of a name. If the arguments did, an agent could show
    us a small amount under the key "amount.value" while the provider reads the nested one.
    """
    steps: list[Step] = []
    names, schemas = path.split("."), [schema]
    while names:
        forms = [part for one in schemas for part in parts(one)]
        declared = [form.get("properties", {}) for form in forms]
        spellings = (".".join(names[:length]) for length in range(len(names), 0, -1))
        name = next((n for n in spellings if any(n in fields for fields in declared)), names[0])
        if name.isdecimal() and any("array" in types_of(one) for one in schemas):
            steps.append(int(name))
            schemas = [item for form in forms if (item := item_schema(form, int(name)))]
        else:
            steps.append(name)
            schemas = [fields[name] for fields in declared if name in fields]
        names = names[name.count(".") + 1 :]
    return steps, schemas
