"""The CEL in a configuration: a rule's `when`, and what a tool works out."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext.ext_lists import ExtLists

from approvals.tools.facts import known_in, missing_from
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
    "thread": cel.Type.STRING,
}
# Only some keys of a tool are given these.
_TOOL_VARIABLES = {
    "reply": _OBJECT,
    "result": cel.Type.DYN,
    "item": cel.Type.DYN,
    "reference": cel.Type.STRING,
}

_TEXT = re.compile(r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """, re.VERBOSE)
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_LOOP_NAME = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter|sortBy)\(\s*(\w+)\s*,")
_FACT = re.compile(r"""(?<![\w.])facts\s*(?:\.\s*(\w+)|\[\s*["'](\w+)["']\s*\])""")
_FACT_TEST = re.compile(
    r"""\bhas\(\s*facts\s*\.\s*(\w+)\s*\)|["'](\w+)["']\s+in\s+facts(?![\w.[])"""
)


def _sum(values: list[Any]) -> int | float:
    """Added as decimals, so that 0.1 and 0.2 make 0.3. Decimal strings count as numbers."""
    total = sum(map(exact, values), Decimal())
    return int(total) if all(type(value) is int for value in values) else float(total)


_SUM = cel.Overload("sum_list", cel.Type.DYN, [cel.Type.List(cel.Type.DYN)], impl=_sum)
_ENVIRONMENT = cel.NewEnv(
    variables=_VARIABLES | _TOOL_VARIABLES,
    extensions=[ExtLists()],
    functions=[cel.FunctionDecl("sum", [_SUM])],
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


def variables_used(source: str) -> set[str]:
    code = _TEXT.sub("''", source)
    names = set(_NAME.findall(code)) - set(_LOOP_NAME.findall(code))
    return names & {*_VARIABLES, *_TOOL_VARIABLES}


def facts_used(*sources: str) -> set[str]:
    matches = (found for s in sources for form in (_FACT, _FACT_TEST) for found in form.finditer(s))
    return {found[1] or found[2] for found in matches}


def condition(source: str) -> str:
    return tool_condition(_about_the_write(source))


def tool_condition(source: str) -> str:
    if compiled(source).return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("the expression must give true or false: add a comparison")
    return source


def quantity(source: str) -> str:
    numbers = (cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE, cel.Type.STRING, cel.Type.DYN)
    if compiled(_about_the_write(source)).return_type() not in numbers:
        raise ValueError("the expression must give an amount")
    return source


def value_of(source: str, variables: dict[str, Any]) -> Any:
    """Whatever turns on a fact that could not be read has no value, even `has(facts.note)`."""
    if not (missing := missing_from(variables.get("facts", {}))):
        return _evaluated(source, variables)

    def failing(test: re.Match[str]) -> str:
        name = test[1] or test[2]
        return f"(facts.{name} == null)" if name in missing else test[0]

    known = variables | {"facts": known_in(variables["facts"])}
    try:
        return _evaluated(_FACT_TEST.sub(failing, source), known)
    except NotEvaluable:
        if names := sorted(facts_used(source) & missing.keys()):
            raise NotEvaluable(f"the fact {names[0]} could not be read") from None
        raise


def _about_the_write(source: str) -> str:
    if others := sorted(variables_used(source) & _TOOL_VARIABLES.keys()):
        raise ValueError(f"{others[0]} is not known here; it can use {', '.join(_VARIABLES)}")
    return source


def _evaluated(source: str, variables: dict[str, Any]) -> Any:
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
