import pytest

from agents_api.mcp.planning import plan
from agents_api.mcp.ranking import Described, scores

OPERATIONS = [
    Described("create_customer", "Adds a customer, with an email address or a phone number.", ()),
    Described("update_customer", "Updates a profile.", ("phone_number",)),
    Described("update_customer_group_definition", "Updates a customer group.", ()),
    Described("v1_retrieve_order", "Deprecated. Shows all the details of an order.", ()),
    Described("retrieve_order", "Retrieves an [Order](docs/cancel) by ID.", ()),
    Described("cancel_subscription", "Ends it. Not for giving money back or a refund.", ()),
    Described("create_subscription", "Enrolls a customer in a subscription.", ()),
    Described("issue_refund", "Refunds a payment.", ()),
]


@pytest.mark.parametrize(
    ("job", "best"),
    [
        ("change a customer's phone number", "update_customer"),
        ("show the details of an order", "retrieve_order"),
        ("stopping subscriptions", "cancel_subscription"),
        ("give them their money back", "issue_refund"),
        ("UpdateCustomer", "update_customer"),
        ("retrieve an order with v1_retrieve_order", "v1_retrieve_order"),
    ],
)
def test_a_job_in_a_persons_words_finds_the_operation_in_an_apis(job, best):
    fit = scores(OPERATIONS, job)
    assert max(fit, key=fit.get) == best


def test_operations_with_large_schemas_are_only_named_after_the_first_three(world):
    names = [f"zap_{letter}" for letter in "vwxyz"]
    schema = f'{{ type = "object", description = "{"Long. " * 1500}" }}'
    table = f'connector = "office"\neffect = "read"\narguments = {schema}\n'
    world.configure("".join(f"[tools.{name}]\n{table}" for name in names))
    world.grant(*names)
    planned = plan(world.caller, "zap")
    assert [one["tool"] for one in planned["operations"]] + planned["others"][:2] == names
    assert len(planned["operations"]) == 3
