"""The CEL in a rule's `when`."""

import re
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

_OBJECT = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
_VARIABLES = {
    "tool": cel.Type.STRING,
    "agent": cel.Type.STRING,
    "customer": cel.Type.STRING,
    "arguments": _OBJECT,
    "facts": _OBJECT,
    "warnings": cel.Type.List(cel.Type.STRING),
    "total": cel.Type.INT,
}
_ENVIRONMENT = cel.NewEnv(variables=_VARIABLES)


class NotEvaluable(Exception):
    pass


@lru_cache(maxsize=4096)
def compiled(source: str) -> cel.Expression:
    try:
        expression = _ENVIRONMENT.compile(source)
    except RuntimeError as error:
        problem = re.sub(r"^.*?<input>:|\s*\(in container ''\)", "", str(error).splitlines()[0])
        raise ValueError(
            f"the expression is wrong at {problem}; it can use {', '.join(_VARIABLES)}"
        ) from None
    if expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("the expression must give true or false: add a comparison")
    return expression


def holds(source: str, variables: dict[str, Any]) -> bool:
    try:
        answer = compiled(source).eval(data=variables)
    except (RuntimeError, TypeError, ValueError) as error:
        raise NotEvaluable(str(error)) from error
    if answer.type() == cel.Type.ERROR:
        raise NotEvaluable(str(answer.value()))
    if answer.type() != cel.Type.BOOL:
        raise NotEvaluable("it gave neither true nor false")
    return bool(answer.value())
