"""Inputs here would run for hours under a backtracking or pairwise check."""

import pytest

from approvals.tools import results
from approvals.tools.arguments import normalise
from approvals.tools.json_schema import patterns, validation
from approvals.values import redaction
from tests.approvals.tools.own import doubts, fields, own, refusal

NAME = "^([A-Za-z]+ ?)+$"
NOT_A_NAME = "Maria Fernanda Rodriguez Garcia " * 3 + "Jr."
ZOD_EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"  # noqa: E501
BY_NAME = {"patternProperties": {NAME: True}}


@pytest.mark.parametrize(
    ("schema", "value", "told"),
    [
        ({"pattern": NAME}, NOT_A_NAME, "must match"),
        ({"propertyNames": {"pattern": NAME}}, {NOT_A_NAME: 1}, "(its name): must match"),
        (BY_NAME | {"additionalProperties": False}, {NOT_A_NAME: 1}, "is not an argument"),
        ({"allOf": [BY_NAME], "unevaluatedProperties": False}, {NOT_A_NAME: 1}, "is not an arg"),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": NAME},
            NOT_A_NAME,
            "match",
        ),
    ],
    ids=["pattern", "propertyNames", "additional", "unevaluated", "draft-07"],
)
def test_a_catastrophic_pattern_is_answered_wherever_it_stands(schema, value, told):
    assert told in refusal(own(fields(a=schema)), {"a": value})


def test_a_results_patterns_are_linear_too():
    with pytest.raises(results.Misfit, match="`pattern` at"):
        results.declared({"a": NOT_A_NAME}, own(fields(), fields(a={"pattern": NAME})))


@pytest.mark.parametrize("look_ahead", ["", "(?=)"])
@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^abc$", "abc", "abc\n"),
        (r"^\d+$", "42", "٤٢"),
        (r"^\w\W$", "eé", "éé"),
        (r"^\s[^\S]$", "\xa0\ufeff", "\x1c "),
        (r"^[\s\S].$", "\nx", "x\r"),
        (r"^\u00e9\u{1F600}\ud83d\ude00\cJ$", "é😀😀\n", "e"),
        (r"^[^\ud800-\udfff]+$", "a😀", ""),
        (r"^\p{Letter}\P{L}[\p{Script=Greek}\d]$", "é1λ", "é1l"),
        (r"^\p{Extended_Pictographic}$", "😀", "a"),
        (r"^[\w-.]+[+-\d]$", "a-.5", "a,"),
        (r"^[[\]$]+$", "[]$", "a"),
        (r"^a[^]$", "a\n", "a"),
        (r"\bcat\b", "écat", "scat"),
        (r"^(?<year>\d{4})\/$", "2026/", "26/"),
        (r"^(?P<n>a{,2})[]x]\Z", "aa]", "aaa]"),
        (r"(?i)^ab\W$", "AB!", "ABK"),
    ],
)
def test_a_pattern_means_the_same_to_both_engines(pattern, good, bad, look_ahead):
    pattern += look_ahead

    assert patterns.is_linear(pattern) == (not look_ahead)
    assert patterns.matches(pattern, good)
    assert not patterns.matches(pattern, bad)


def test_a_pattern_that_is_not_linear_works_and_is_named():
    schema = fields(email={"type": "string", "pattern": ZOD_EMAIL})

    assert normalise(own(schema), {"email": "a.b@example.com"})
    assert "must match" in refusal(own(schema), {"email": "a..b@example.com"})
    assert f"arguments.email: the pattern {ZOD_EMAIL} cannot run in linear time" in doubts(schema)


def test_a_pattern_that_runs_out_of_time_refuses_even_under_not():
    tool = own(fields(a={"not": {"pattern": r"^(?=a)(a|aa)+\1$"}}))

    assert "took too long to check against the pattern" in refusal(tool, {"a": "a" * 200 + "!"})
    assert not tool.validator.is_valid({"a": "a" * 200 + "!"})


def test_a_whole_check_has_a_time_limit(monkeypatch):
    tool = own(fields(a={"type": "string"}))
    monkeypatch.setattr(validation, "MAX_CHECK_SECONDS", -1e-9)

    assert "took too long to check" in refusal(tool, {"a": "x"})


@pytest.fixture
def compared(monkeypatch):
    seen, identity = [], validation._identity
    monkeypatch.setattr(validation, "_identity", lambda v: seen.append(v) or identity(v))
    return seen


ROWS = [{"n": n} for n in range(2000)]


def test_a_list_that_is_too_long_is_refused_unread(compared):
    rows = {"uniqueItems": True, "type": "array", "items": {"type": "string"}, "maxItems": 100}
    tool = own(fields(rows={"anyOf": [rows, {"type": "null"}]}))

    assert refusal(tool, {"rows": ROWS}) == "arguments.rows: has 2000 items; the most is 100."
    assert not compared


def test_uniqueness_looks_at_each_value_once(compared):
    tool = own(fields(rows={"uniqueItems": True}))

    assert normalise(tool, {"rows": ROWS})
    assert len(compared) == 2 * len(ROWS)
    assert normalise(tool, {"rows": [1, True, "1", [1], [True], 0, False, None]})
    assert "same item twice" in refusal(tool, {"rows": [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]})


def test_a_long_enum_is_not_compared_choice_by_choice(compared):
    tool = own(fields(a={"enum": list(range(2000))}))

    assert normalise(tool, {"a": 1999})
    assert len(compared) == 2
    assert "must be one of" in refusal(tool, {"a": True})


def test_only_groups_that_could_start_a_card_are_checked(monkeypatch):
    checked = []
    monkeypatch.setattr(redaction, "_is_card", checked.append)
    text = "2026 1200 4411 9012 " * 100

    redaction.redact(text)
    assert len(checked) <= 200

    checked.clear()
    assert redaction.redact_stored({"note": text}) == {"note": text}
    assert not checked
