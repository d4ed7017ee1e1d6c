"""The CEL in a configuration: a rule's `when`, and a tool's `available`."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext.ext_lists import ExtLists

from approvals.values.money import exact

# The library's own limit, which it does not let us raise.
MAX_LOOP_STEPS = 10_000

_OBJECT = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
_VARIABLES = {
    "tool": cel.Type.STRING,
    "agent": cel.Type.STRING,
    "customer": cel.Type.STRING,
    "arguments": _OBJECT,
    "facts": _OBJECT,
    "warnings": cel.Type.List(cel.Type.STRING),
    "total": cel.Type.INT,
    "now": cel.Type.TIMESTAMP,
}


def _sum(values: list[Any]) -> int | float:
    """Added as decimals, so that 0.1 and 0.2 make 0.3. Decimal strings count as numbers."""
    total = sum(map(exact, values), Decimal())
    return int(total) if all(type(value) is int for value in values) else float(total)


_SUM = cel.Overload("sum_list", cel.Type.DYN, [cel.Type.List(cel.Type.DYN)], impl=_sum)
_ENVIRONMENT = cel.NewEnv(
    variables=_VARIABLES, extensions=[ExtLists()], functions=[cel.FunctionDecl("sum", [_SUM])]
)


class NotEvaluable(Exception):
    pass


@lru_cache(maxsize=4096)
def compiled(source: str) -> cel.Expression:
    try:
        return _ENVIRONMENT.compile(source)
    except RuntimeError as error:
        problem = re.sub(r"^.*?<input>:|\s*\(in container ''\)", "", str(error).splitlines()[0])
        raise ValueError(
            f"the expression is wrong at {problem}; it can use {', '.join(_VARIABLES)}"
        ) from None


def condition(source: str) -> str:
    if compiled(source).return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("the expression must give true or false: add a comparison")
    return source


def quantity(source: str) -> str:
    numbers = (cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE, cel.Type.STRING, cel.Type.DYN)
    if compiled(source).return_type() not in numbers:
        raise ValueError("the expression must give an amount")
    return source


def value_of(source: str, variables: dict[str, Any]) -> Any:
    try:
        answer = compiled(source).eval(data=variables)
    except (RuntimeError, TypeError, ValueError) as error:
        raise NotEvaluable(_in_plain_words(str(error))) from error
    if answer.type() == cel.Type.ERROR:
        raise NotEvaluable(_in_plain_words(str(answer.value())))
    return answer.plain_value()


def holds(source: str, variables: dict[str, Any]) -> bool:
    answer = value_of(source, variables)
    if not isinstance(answer, bool):
        raise NotEvaluable("it gave neither true nor false")
    return answer


def _in_plain_words(error: str) -> str:
    if "Iteration budget exceeded" in error:
        return f"its loops take {MAX_LOOP_STEPS:,} steps or more"
    return re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error)
