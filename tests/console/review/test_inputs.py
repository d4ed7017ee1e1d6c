import json
from types import SimpleNamespace

import pytest
from django.template.loader import render_to_string

from approvals.tools.definition import Tool
from approvals.tools.editable import Reach
from approvals.tools.fixed import Fixed
from approvals.tools.money_fields import MoneyFields
from approvals.values.states import Effect
from console.views.inputs.form import ArgumentsForm
from tests.console.review.filling import filled_in


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


TEXT = {"type": "string"}
NIGHT = record(["date", "room"], date={"type": "string", "format": "date"}, room=TEXT)
SCHEMA = record(
    ["board", "nights", "amount", "currency"],
    board={"enum": ["room_only", "half_board"]},
    amount={"type": "integer"},
    currency=TEXT,
    guests={"type": "integer", "maximum": 4},
    weight={"type": "number"},
    pets={"type": "boolean"},
    arrives={"type": "string", "format": "date-time"},
    notes=TEXT,
    voucher={"anyOf": [TEXT, {"type": "null"}]},
    tags={"type": "array", "items": TEXT},
    nights={"type": "array", "items": NIGHT},
    address=record(["city"], city=TEXT, zip=TEXT),
    extras={"type": "object"},
    channel=TEXT,
    **{"address.city": TEXT},
)
TOOL = Tool(
    "book",
    Effect.IRREVERSIBLE,
    "",
    SCHEMA,
    money=MoneyFields(),
    labels={"board": "Meals"},
    fixed=(Fixed(("channel",), "desk"),),
)
GIVEN = {
    **{"board": "room_only", "amount": 2550, "currency": "USD", "weight": 2.0, "pets": False},
    **{"arrives": "2031-03-01T14:30:00.250+02:00", "voucher": None, "tags": [" a ", ""]},
    "notes": "\nOne\r\ntwo\rthree\n </textarea>",
    "nights": [{"date": f"2031-03-0{day}", "room": "Garden", "own": [1.0]} for day in (1, 2)],
    **{"extras": {"cot": 1.0}, "channel": "desk", "address.city": "Flat"},
}


def form_of(posted=None, tool=TOOL, **options):
    config = SimpleNamespace(tools={tool.name: tool})
    return ArgumentsForm(tool, config, posted, **{"given": GIVEN} | options)


def html_of(form):
    return render_to_string("inputs/form.html", {"inputs": form})


def sent(typed, after=None, **options):
    shown = filled_in(html_of(after or form_of(**options)))
    named = {k if ":" in k or k == "reshape" else f"arguments.{k}": v for k, v in typed.items()}
    form = form_of(shown | named, **options)
    form.is_valid()
    return form


def errors_of(form):
    return {n.name.removeprefix("arguments."): n.errors for n in form.root.walk() if n.errors}


def test_what_nobody_touched_stays_byte_for_byte():
    assert json.dumps(sent({}).arguments) == json.dumps(GIVEN)
    assert json.dumps(form_of({}).arguments) == json.dumps(GIVEN)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("board", "half_board", "half_board"),
        ("amount", " $1,250.5 ", 125050),
        ("guests", " 3", 3),
        ("weight", "-1,5", -1.5),
        ("weight", "2", 2.0),
        ("pets", "true", True),
        ("arrives", "2031-03-01T14:30", GIVEN["arrives"]),
        ("arrives", "2031-03-02T09:00", "2031-03-02T09:00:00+02:00"),
        ("notes", "One\r\ntwo", "One\ntwo"),
        ("voucher", " V1 ", "V1"),
        ("extras", '{"cot": 2}', {"cot": 2}),
    ],
)
def test_what_is_typed_is_sent_in_the_type_of_the_schema(name, typed, value):
    form = sent({name: typed})
    assert not form.has_errors
    assert json.dumps(form.arguments[name]) == json.dumps(value)


@pytest.mark.parametrize(
    ("name", "typed", "error"),
    [
        ("board", "", "Fill this in."),
        ("board", "all", "Choose one from the list."),
        ("amount", "€5", "This amount is in USD, not in EUR."),
        ("amount", "1.2345", "too many decimals"),
        ("guests", "5", "Must be at most 4."),
        ("guests", "1.5", "Write a whole number"),
        ("weight", "1,250", "write 1250 or 1.250"),
        ("nights.1.date", "3/4/31", "Write a date"),
        ("notes", "4242 4242 4242 4242", "card number"),
        ("extras", "{", "This is not JSON"),
    ],
)
def test_a_problem_stands_beside_its_input_which_keeps_what_was_typed(name, typed, error):
    form = sent({name: typed})
    assert list(errors_of(form)) == [name]
    assert error in errors_of(form)[name][0]
    assert name == "board" or filled_in(html_of(form))[f"arguments.{name}"] == typed


def test_money_keeps_the_unit_and_the_type_that_the_tool_takes():
    schema = record(["amount"], amount={"type": ["string", "number"]})
    money = MoneyFields(unit="major", fixed_currency="EUR")
    tool = Tool("pay", Effect.IRREVERSIBLE, "", schema, money=money)
    for given, value in (("9.50", "1250.00"), (9.5, 1250)):
        form = sent({"amount": "1.250,00"}, tool=tool, given={"amount": given})
        assert form.arguments == {"amount": value}


def test_an_amount_is_read_again_when_its_currency_changes():
    assert sent({"currency": "KWD"}).arguments["amount"] == 25500
    assert "too many decimals" in errors_of(sent({"currency": "JPY"}))["amount"][0]


def test_an_empty_input_is_left_out_or_cleared_as_the_person_says():
    assert "voucher" not in sent({"blank:arguments.voucher": "out"}).arguments
    assert "notes" not in sent({"notes": " "}).arguments
    cleared = {"voucher": "", "blank:arguments.voucher": "null"}
    assert sent(cleared, given=GIVEN | {"voucher": "V1"}).arguments["voucher"] is None


def test_rows_come_and_go_and_an_error_follows_its_row():
    added = sent({"reshape": "add:arguments.nights", "guests": "many"})
    assert not added.has_errors
    removed = sent({"reshape": "remove:arguments.nights.0", "guests": ""}, added)
    assert sent({}, removed).arguments["nights"] == GIVEN["nights"][1:]
    half = sent({"nights.2.room": "Tower"}, removed)
    assert errors_of(half) == {"nights.2.date": ["Fill this in."]}
    nights = sent({"nights.2.date": "2031-03-03"}, half).arguments["nights"]
    assert nights == [GIVEN["nights"][1], {"date": "2031-03-03", "room": "Tower"}]


def test_an_optional_object_is_added_and_is_told_from_a_name_with_a_dot():
    assert "arguments.address.zip" not in filled_in(html_of(form_of()))
    opened = sent({"reshape": "add:arguments.address"})
    assert "Fill this in." in html_of(sent({"address.zip": "1"}, opened))
    arguments = sent({"address.city": "Nested"}, opened).arguments
    assert (arguments["address"], arguments["address.city"]) == ({"city": "Nested"}, "Flat")


def test_only_what_is_within_reach_has_an_input_or_is_read():
    reach = Reach.of(TOOL, ["nights.room", "board"])
    names = ["arguments.board", "arguments.nights.0.room", "arguments.nights.1.room"]
    assert list(filled_in(html_of(form_of(reach=reach)))) == names
    forged = {"amount": "1", "nights.0.date": "2040-01-01", "rows:arguments.nights": "1"}
    assert sent(forged, reach=reach).arguments == GIVEN
    assert "Meals" in html_of(form_of(reach=reach))


def test_an_empty_form_gives_only_what_was_filled_in():
    typed = {"board": "room_only", "currency": "jpy", "amount": "1,200"}
    assert "arguments.channel" not in filled_in(html_of(form_of(given={})))
    assert sent(typed, given={}).arguments == {
        **{"board": "room_only", "amount": 1200, "currency": "jpy", "nights": []}
    }
