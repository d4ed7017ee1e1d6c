import pytest

from approvals.config.declared_paths import path_doubts
from approvals.config.loading import ConfigError, lint, load

FILE = """
version = 1
connectors.bank.kind = "manual"

[tools.pay]
connector = "bank"
effect = "{effect}"
facts.limits = {{ value = "1" }}
{declared}
[tools.pay.arguments.properties]
memo.type = "string"
payee = {{ type = "object", properties.name.type = "string", additionalProperties = false }}
lines = {{ type = "array", items = {{ type = "object", properties.text.type = "string" }} }}
"""


def config_with(declared, effect="irreversible"):
    return load(FILE.format(declared=declared, effect=effect))


def test_paths_through_objects_lists_and_facts_raise_no_doubt():
    declared = """
        editable = ["memo", "payee.name", "lines.text", "lines.0"]
        labels = { "lines.text" = "Line", "payee.*" = "Payee", "limits.daily" = "A day" }
        replaces.lines = { fact = "limits.lines", key = ["text"] }
    """
    assert not list(path_doubts(config_with(declared)))


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ('editable = ["payee.nam"]', "editable: there is no argument payee.nam. Did you mean"),
        ('editable = ["payee.*"]', "editable: payee.* has a *"),
        ('labels."payee.iban" = "IBAN"', "labels.payee.iban: no such argument"),
        ('formats."lines.txt" = "code"', "Did you mean lines.text?"),
        ('replaces.memo = "limit.memo"', "limit.memo is declared. Did you mean limits.memo"),
        ('replaces.lines = { fact = "limits", key = ["tex"] }', "its rows have no field tex"),
    ],
)
def test_a_path_that_names_nothing_is_warned_of(declared, words):
    assert any(words in doubt for doubt in lint(config_with(declared)))


def test_a_read_cannot_be_editable():
    with pytest.raises(ConfigError, match="editable: nobody reviews a read"):
        config_with('editable = ["memo"]', "read")
