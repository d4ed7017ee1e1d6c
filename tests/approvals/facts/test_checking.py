"""What `config check` says of facts."""

import pytest

from approvals.config.loading import ConfigError, lint, load
from tests.approvals.facts.shop import NOTES, ORDER, OWNER, Shop
from tests.fakes.mcp import McpFake


@pytest.fixture(scope="module")
def checked():
    with McpFake() as fake:
        shop = Shop(None, fake)
        yield lambda *parts: load("version = 1" + shop.text(*parts))


@pytest.mark.parametrize(
    ("keys", "facts", "told"),
    [
        ("", ORDER.replace("get_order", "cancel_order"), "order.read: cancel_order is a write"),
        ("", ORDER.replace("get_order", "get_ordr"), "did you mean get_order?"),
        ("", NOTES + ORDER, "facts.order, which is not known by then: put order above notes"),
        ("", 'a = { value = "facts.a" }', "a fact cannot use itself"),
        ("", 'a = { value = "1 +" }', "facts.a.value: the expression is wrong"),
        ("", 'a = { value = "reply.text" }', "reply is not known here"),
        ("", 'a = { read = "get_order" }', "get_order requires order_id"),
        ("", ORDER.replace("with", "whit"), "did you mean with?"),
        ("", ORDER.replace("arguments.order_id", "item"), "item is not known here"),
        ("", "a = {}", "either read or value"),
        (OWNER.replace("order", "ordr"), ORDER, "has no fact ordr: use one of order"),
        ('done_when = "1 + 1"', "", "done_when: the expression must give true or false"),
        ('follow = { read = "cancel_order", succeeded_when = "true" }', "", "is a write"),
    ],
)
def test_a_mistake_is_named_with_its_fix(checked, keys, facts, told):
    with pytest.raises(ConfigError) as error:
        checked(keys, facts)
    assert told in error.value.message


def test_a_loop_may_name_its_variable_item(checked):
    source = "[1].map(item, item + 1)"
    config = checked("", f'a = {{ value = "{source}" }}')
    assert config.tools["cancel_order"].facts["a"].value == source


def test_a_tool_for_tokens_with_no_owner_is_warned_of(checked):
    assert any("keeps a token" in line for line in lint(checked('customer = "required"', "")))
    assert not any("no owner" in line for line in lint(checked(OWNER, ORDER)))
