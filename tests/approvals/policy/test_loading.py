import pytest

from approvals.config.lint import lint
from approvals.config.loading import ConfigError
from approvals.controls.configuration import check, read_file

BASE = """version = 1
[connectors.office]
kind = "http"
base_url = "https://office.example.com/secondkey"
secret_env = "OFFICE_SECRET"
[tools.refund_payment]
connector = "office"
[tools.tag_transaction]
connector = "office"
"""
OWN = """[tools.freeze_card]
connector = "office"
effect = "reversible"
description = "Freeze one card. Not for closing an account."
target = "card_id"
arguments = { type = "object", required = ["card_id"], properties = { card_id = { type = "string" } } }
"""  # noqa: E501
RULE = '[[rules]]\nname = "Large"\n'


@pytest.mark.parametrize(
    ("more", "told"),
    [
        (RULE + "aprovals = 2", "rules[1].aprovals: unknown key: did you mean approvals?"),
        (RULE + "approvals = 0", "rules[1].approvals: it should be greater than or equal to 1"),
        (RULE + 'agents = ["a"]', "rules[1]: the rule does nothing"),
        (RULE + "deny = true", "rules[1].deny: give the reason"),
        (RULE + 'deny = "No"\nwhen = "tol == 1"', "undeclared reference to 'tol'; it can use tool"),
        (RULE + 'deny = "No"\nwhen = "tool"', "must give true or false"),
        (RULE + 'deny = "No"\ntools = ["refund"]', "rules[1].tools: refund is not listed"),
        (RULE + 'deny = "No"\nover = { USD = "1.005" }', "rules[1].over: '1.005' is ambiguous"),
        (RULE + 'deny = "No"\nover = { IDR = 150.000 }', "'150.000' is ambiguous"),
        (RULE + 'deny = "No"\nover = { XYZ = "1" }', "'XYZ' is not an ISO 4217"),
        (RULE + 'deny = "No"\nover = { usd = "1", USD = "2" }', "USD is listed twice"),
        (RULE + 'deny = "No"\nover = 500', "give an amount for each currency"),
        (RULE + 'deny = "No"\nover = { USD = 1 }\ntools = "tag_transaction"', "has no amount"),
        (RULE + "hold = 30", "rules[1].hold: 30 is not a length of time"),
        (RULE + 'role = "admin"', "rules[1].role: it should be 'analyst' or 'senior'"),
        ((RULE + "approvals = 2\n") * 2, "2 are named 'Large'"),
        ('[[budgets]]\nname = "B"\nper = "all"\nwindow = "1d"', "budget limits nothing"),
        ('[rule]\nname = "x"', "rule: unknown key: did you mean rules?"),
        (
            '[connectors.b]\nkind = "ftp"',
            "connectors.b.kind: must be one of documents, http, manual, mcp, openapi, stripe",
        ),
        ('[connectors.b]\nkind = "stripe"\napi_key = "x"', "did you mean api_key_env?"),
        ("# sk_live_" + "a1" * 12, "line 10: holds a secret"),
        ('[tools.accept_chargeback]\nconnector = "office"\neffect = "reversible"', "is fixed"),
        ('[tools.accept_chargeback]\nconnector = "ofice"', "there is no [connectors.ofice]"),
        ('[tools.refund]\nconnector = "office"', "needs effect and arguments"),
        (OWN.replace("freeze_card", "get_action"), "this name is reserved"),
        (OWN.replace('"string"', '"text"'), "tools.freeze_card.arguments: not a JSON Schema"),
        (OWN.replace('type = "string"', '"$ref" = "#/x"'), "write the schema out in place"),
        (OWN.replace('target = "card_id"', 'target = "card"'), "card must be a required argument"),
        (OWN.replace("card_id", "case"), "case is a reserved name"),
        (OWN.replace("card_id", "customer") + 'customer = "optional"', "comes from the token"),
        (OWN + 'sensitive = ["card_id"]', "cannot be sensitive"),
        (OWN + 'money = { amount = "card_id" }', "must be a required integer"),
        (OWN + 'title = "Freeze {card}"', "{card} must be money or an argument"),
        ("[tools", "not valid TOML"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(more, told):
    with pytest.raises(ConfigError) as error:
        check(BASE + more, "ops.toml")

    assert error.value.problems[0].startswith("ops.toml: ")
    assert told in error.value.message


def test_a_file_saved_on_windows_with_other_letter_case_loads_the_same(tmp_path):
    clean = BASE + RULE + 'over = { USD = "500.00", JPY = "75000" }\nrole = "senior"\n'
    typed = clean.replace("USD", "usd").replace('"75000"', "75000").replace("senior", " Senior")
    path = tmp_path / "ops.toml"
    path.write_bytes(typed.replace('"http"', '"HTTP"').replace("\n", "\r\n").encode("utf-8-sig"))

    assert check(read_file(path)).rules == check(clean).rules
    assert check(clean).rules[0].over == {"USD": 50000, "JPY": 75000}


def test_a_file_in_another_encoding_says_so(tmp_path):
    path = tmp_path / "ops.toml"
    path.write_text(BASE, encoding="utf-16")

    with pytest.raises(ConfigError, match="is not UTF-8"):
        read_file(path)


def test_a_tool_of_ones_own_takes_no_argument_it_does_not_declare():
    tool = check(BASE + OWN).tools["freeze_card"]

    assert not tool.validator.is_valid({"card_id": "c1", "all": True})
    assert tool.title_for({"card_id": "c1"}, None) == "Freeze card for c1"


def test_doubtful_tools_are_warned_of():
    twin = OWN.replace("freeze_card", "freeze_cards").replace("description =", "#")
    opposite = OWN.replace("freeze_card", "unfreeze_card").replace(
        '"string"', '"string", maxLength = 9'
    )

    assert [
        doubt.partition(".")[2].partition(". ")[0]
        for doubt in lint(check(BASE + OWN + twin + opposite))
    ] == [
        "freeze_card.arguments.card_id: loose schema",
        "freeze_cards: no description",
        "freeze_cards.arguments.card_id: loose schema",
        "freeze_card: nearly the same name as freeze_cards",
    ]
    assert lint(check(BASE)) == []
