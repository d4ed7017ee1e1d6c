"""Statements for the way of a write, which runs some fifty of them for one refund.

Building a query in Django and planning it in PostgreSQL each cost more than answering it. So these
queries are still written with the ORM, but compiled once and prepared once on each connection. This
is the only module that reaches into Django's internals, and the reason to run the tests before
raising Django's version.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable
from psycopg import RawCursor

Row = TypeVar("Row")
Reader = Callable[[Sequence[Any]], Any]


def execute(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    """Run one prepared statement, with `$1` for the first value, and give its rows, if any."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        # A cursor that repeats its statement keeps its converters.
        cursors = vars(database.connection).setdefault("secondkey_cursors", {})
        if sql not in cursors:
            # Django's own cursors bind values on the client, and are never prepared.
            database.connection.prepare_threshold = 0
            cursors[sql] = RawCursor(database.connection)
        cursor = cursors[sql]
        database._prepare_cursor(cursor).execute(sql, values)
        return cursor.fetchall() if cursor.pgresult.nfields else []


class Given(models.Expression):
    """Stands in a prebuilt query for the keyword argument of this name."""

    def __init__(self, name: str) -> None:
        super().__init__(output_field=models.Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def one_of(column: str, name: str) -> models.Func:
    """The condition that a column is in the list given as `name`."""
    return models.Func(
        column,
        Given(name),
        template="(%(expressions)s))",
        arg_joiner=" = ANY(",
        output_field=models.BooleanField(),
    )


class Prebuilt(Generic[Row]):
    """A queryset of models, or a `values_list` of tuples. Call it with its `Given` values."""

    def __init__(self, build: Callable[[], models.QuerySet[Any, Row]]) -> None:
        self._build = build

    def __call__(self, **given: Any) -> list[Row]:
        sql, names, read = self._compiled
        return read(execute(sql, *[given[name] for name in names]))

    def first(self, **given: Any) -> Row | None:
        return next(iter(self(**given)), None)

    @cached_property
    def _compiled(self) -> tuple[str, list[str], Callable[[list[Any]], list[Any]]]:
        queryset: Any = self._build()
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        names: list[str] = []

        def spelled(parameter: Any) -> str:
            # Constants are written out, so that one plan can use the partial indexes.
            if not isinstance(parameter, Given):
                return str(compiler.connection.ops.compose_sql("%s", [parameter]))
            names.append(parameter.name)
            return f"${len(names)}"

        columns = [column for column, *_ in compiler.select]
        converters = compiler.get_converters(columns)
        is_model = queryset._iterable_class is ModelIterable
        make = _model_reader(compiler.klass_info, columns) if is_model else tuple
        return (
            sql % tuple(map(spelled, parameters)),
            names,
            lambda rows: [*map(make, compiler.apply_converters(rows, converters))],
        )


def _model_reader(selected: dict[str, Any], columns: list[Any]) -> Reader:
    """Makes an instance and its `select_related` ones, without the cost of `Model.__init__`."""
    model, positions = selected["model"], selected["select_fields"]
    names = [columns[position].target.attname for position in positions]
    first, key = positions[0], positions[names.index(model._meta.pk.attname)]
    related = [
        (other["local_setter"], other["remote_setter"], _model_reader(other, columns))
        for other in selected.get("related_klass_infos", ())
    ]

    def read(row: Sequence[Any]) -> Any:
        if row[key] is None:
            return None
        made = model.__new__(model)
        vars(made).update(zip(names, row[first:], strict=False), _state=ModelState())
        mark_stored(made)
        for set_on_ours, set_on_theirs, read_other in related:
            set_on_ours(made, other := read_other(row))
            if other is not None:
                set_on_theirs(other, made)
        return made

    return read


def insert(row: models.Model) -> None:
    sql, fields = _insertion(type(row))
    ((row.pk,),) = execute(sql, *_values(row, fields))
    mark_stored(row)


def change(row: models.Model, **changes: Any) -> None:
    """Set some fields of a row that the caller has locked, in memory and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update(type(row), *changes)
    execute(sql, row.pk, *_values(row, fields))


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
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


def mark_stored(row: models.Model) -> None:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
