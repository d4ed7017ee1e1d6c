"""Plain SQL for the way of a write, where building a query costs more than answering it."""

import json
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, models

from approvals.models.pipeline import Rows
from approvals.models.trips import queue, read_once, send_queued

Row = TypeVar("Row")
Model = TypeVar("Model", bound=models.Model)
Reader = Callable[[Sequence[Any]], Any]


class Soon(Generic[Row]):
    """The result of a query that has been queued. Looking at it sends the queue."""

    def __init__(self, sql: str, values: Sequence[Any], read: Callable[[Any], Row]) -> None:
        self._read = read
        self._rows: list[Row] | None = None
        queue(sql, *values, then=self._arrive)

    @property
    def rows(self) -> list[Row]:
        if self._rows is None:
            send_queued()
        assert self._rows is not None, "its transaction ended before it was sent"
        return self._rows

    @property
    def first(self) -> Row | None:
        return next(iter(self.rows), None)

    def _arrive(self, rows: Rows) -> None:
        self._rows = [*map(self._read, rows)]


class Query:
    """Gives tuples. Call it with the values for `$1`, `$2` and so on."""

    def __init__(self, sql: str) -> None:
        self.sql = sql

    def __call__(self, *values: Any) -> Soon[tuple[Any, ...]]:
        return Soon(self.sql, values, tuple)

    def once(self, *values: Hashable) -> Soon[tuple[Any, ...]]:
        """For a read that takes no lock. See `read_once`."""
        return read_once((self, values), lambda: self(*values))


class ModelQuery(Generic[Model]):
    """Gives instances. In `rest`, the model's table is `own`, and a related one has its path."""

    def __init__(
        self,
        model: type[Model],
        rest: str,
        *,
        related: Sequence[str] = (),
        only: Sequence[str] = (),
    ) -> None:
        self.model, self.rest, self.related, self.only = model, rest, related, only

    def __call__(self, *values: Any) -> Soon[Model]:
        sql, read = self._built
        return Soon(sql, values, read)

    def once(self, *values: Hashable) -> Soon[Model]:
        """For a read that takes no lock. See `read_once`."""
        return read_once((self, values), lambda: self(*values))

    @cached_property
    def _built(self) -> tuple[str, Reader]:
        columns: list[str] = []
        tables = [f"{self.model._meta.db_table} own"]
        read = _reader(self.model, "own", self.only, self.related, columns, tables)
        return f"SELECT {', '.join(columns)} FROM {' '.join(tables)} {self.rest}", read


def _reader(
    model: Any,
    alias: str,
    only: Sequence[str],
    related: Sequence[str],
    columns: list[str],
    tables: list[str],
) -> Reader:
    """Adds what it needs to `columns` and `tables`."""
    meta = model._meta
    fields = [f for f in meta.concrete_fields if not only or f.name in only or f.primary_key]
    names, key = [field.attname for field in fields], fields.index(meta.pk)
    own = slice(len(columns), len(columns) + len(fields))
    columns += [f'{alias}."{field.column}"' for field in fields]
    others = []
    for name, _, further in (path.partition("__") for path in related):
        link, there = meta.get_field(name), name if alias == "own" else f"{alias}__{name}"
        ours, theirs = (link, link.target_field) if link.concrete else (meta.pk, link.field)
        tables.append(
            f"LEFT JOIN {link.related_model._meta.db_table} {there}"
            f' ON {there}."{theirs.column}" = {alias}."{ours.column}"'
        )
        beyond = [further] if further else []
        others.append((name, _reader(link.related_model, there, (), beyond, columns, tables)))

    def read(row: Sequence[Any]) -> Any:
        values = row[own]
        if values[key] is None:
            return None
        made = model.from_db(DEFAULT_DB_ALIAS, names, values)
        for name, read_other in others:
            if (other := read_other(row)) is not None:
                setattr(made, name, other)
        return made

    return read


def insert(row: models.Model) -> None:
    """In `few_trips`, an id that the database gives is set once the queue has been sent."""
    sql, fields = _insertion(type(row))
    queue(sql, *_values(row, fields), then=lambda rows: setattr(row, "pk", rows[0][0]))
    mark_stored(row)


def change(row: models.Model, **changes: Any) -> None:
    """Set some fields of a row that the caller has locked, in memory and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update(type(row), *changes)
    queue(sql, row.pk, *_values(row, fields))


@cache
def _insertion(model: Any) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(f"${number}" for number in range(1, len(fields) + 1))
    return (
        f'INSERT INTO {meta.db_table} ({columns}) VALUES ({values}) RETURNING "{meta.pk.column}"',
        fields,
    )


@cache
def _update(model: Any, *names: str) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = ${number}' for number, field in enumerate(fields, 2))
    return f'UPDATE {meta.db_table} SET {changes} WHERE "{meta.pk.column}" = $1', fields


def _values(row: models.Model, fields: list[Any]) -> list[Any]:
    values = []
    for field in fields:
        value = getattr(row, field.attname)
        is_json = value is not None and isinstance(field, models.JSONField)
        values.append(json.dumps(value, cls=field.encoder) if is_json else value)
    return values


def mark_stored(row: models.Model) -> None:
    """As `save` does. Despite the underscore, Django documents these two attributes."""
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
