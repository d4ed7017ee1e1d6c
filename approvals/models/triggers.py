"""Triggers that keep what is recorded from changing, whoever writes the SQL."""

import pgtrigger

# Set for one transaction by an erasure, after it has recorded its event.
ERASING = "secondkey.erasing"
OUTSIDE_ERASURE = f"coalesce(current_setting('{ERASING}', true), '') = ''"


def _no_truncate() -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name="no_truncate",
        when=pgtrigger.Before,
        operation=pgtrigger.Truncate,
        level=pgtrigger.Statement,
        func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
    )


def update_of(*columns: str) -> pgtrigger.Operation:
    return pgtrigger.UpdateOf(*columns)  # type: ignore[no-untyped-call]


def kept() -> list[pgtrigger.Trigger]:
    return [pgtrigger.Protect(name="no_delete", operation=pgtrigger.Delete), _no_truncate()]


def append_only() -> list[pgtrigger.Trigger]:
    return [pgtrigger.Protect(name="no_update", operation=pgtrigger.Update), *kept()]


def erasable_only() -> list[pgtrigger.Trigger]:
    """Never changed, and deleted only by an erasure."""
    return [
        pgtrigger.Protect(name="no_update", operation=pgtrigger.Update),
        pgtrigger.Protect(
            name="erasure_only",
            operation=pgtrigger.Delete,
            condition=pgtrigger.Condition(OUTSIDE_ERASURE),
        ),
        _no_truncate(),
    ]
