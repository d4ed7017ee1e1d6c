"""A user's tool, built from its schemas as a configuration would give them."""

import json

import pytest

from approvals.config.lint import lint
from approvals.controls.configuration import check
from approvals.tools.arguments import normalise
from approvals.values.errors import Invalid

CONNECTOR = """version = 1
[connectors.office]
kind = "http"
base_url = "https://office.example.com/secondkey"
secret_env = "OFFICE_SECRET"
"""


def table(arguments, result=None, more="", effect="reversible"):
    schemas = {"arguments": arguments} | ({"result": result} if result else {})
    lines = "".join(f"{key} = '''{json.dumps(schema)}'''\n" for key, schema in schemas.items())
    head = f'[tools.own]\nconnector = "office"\neffect = "{effect}"\ndescription = "A tool."\n'
    return head + lines + more


def own(arguments, result=None, more=""):
    return check(CONNECTOR + table(arguments, result, more)).tools["own"]


def doubts(arguments, result=None, more=""):
    return "\n".join(lint(check(CONNECTOR + table(arguments, result, more))))


def fields(**properties):
    return {"type": "object", "properties": properties}


def refusal(tool, sent):
    with pytest.raises(Invalid) as refused:
        normalise(tool, sent)
    return refused.value.message
