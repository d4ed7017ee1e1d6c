"""Statements for the way of a write, which runs some fifty of them for one refund.

Django takes several times as long to build a query as PostgreSQL takes to answer it. So these
queries are still written with the ORM, but compiled once. This is the only module that reaches
into Django's compiler, and the reason to run the tests before raising Django's version.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection, models
from django.db.models.query import ModelIterable, get_related_populators

Row = TypeVar("Row")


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
        sql, parameters, read = self._compiled
        with connection.cursor() as cursor:
            cursor.execute(sql, [given[p.name] if isinstance(p, Given) else p for p in parameters])
            return read(cursor.fetchall())

    def first(self, **given: Any) -> Row | None:
        return next(iter(self(**given)), None)

    @cached_property
    def _compiled(self) -> tuple[str, Any, Callable[[list[Any]], list[Any]]]:
        queryset: Any = self._build()
        compiler = queryset.query.get_compiler(connection.alias)
        sql, parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        converters = compiler.get_converters(columns)
        if queryset._iterable_class is not ModelIterable:
            return (
                sql,
                parameters,
                lambda rows: [*map(tuple, compiler.apply_converters(rows, converters))],
            )
        own = compiler.klass_info["select_fields"]
        names = [columns[position].target.attname for position in own]
        # The type stubs describe a later Django.
        related = get_related_populators(compiler.klass_info, compiler.select, connection.alias)  # type: ignore[call-arg]

        def instance(row: Any) -> Any:
            made = queryset.model.from_db(connection.alias, names, row[own[0] : own[-1] + 1])
            for relation in related:
                relation.populate(row, made)
            return made

        return (
            sql,
            parameters,
            lambda rows: [*map(instance, compiler.apply_converters(rows, converters))],
        )


def insert(row: models.Model) -> None:
    meta = row._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {meta.db_table} ({', '.join(_quoted(field) for field in fields)})"
            f" VALUES ({', '.join(['%s'] * len(fields))}) RETURNING {_quoted(meta.pk)}",
            _values(row, fields, cursor.db),
        )
        row.pk = cursor.fetchone()[0]
    row._state.adding, row._state.db = False, connection.alias


def change(row: models.Model, **changes: Any) -> None:
    """Set some fields of a row that the caller has locked, in memory and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    meta = row._meta
    fields = [meta.get_field(name) for name in changes]
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {meta.db_table} SET {', '.join(f'{_quoted(field)} = %s' for field in fields)}"
            f" WHERE {_quoted(meta.pk)} = %s",
            [*_values(row, fields, cursor.db), row.pk],
        )


def _quoted(field: Any) -> str:
    return f'"{field.column}"'


def _values(row: models.Model, fields: list[Any], database: Any) -> list[Any]:
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
