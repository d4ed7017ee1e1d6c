"""The database itself refuses what the code must never do."""

import pytest
from django.db import DatabaseError, connection

from approvals.models import Action


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE approvals_action SET amount = amount + 1",
        "UPDATE approvals_action SET public_arguments = '{}'",
        "UPDATE approvals_action SET connector = 'other'",
        "UPDATE approvals_action SET effect = 'reversible'",
        "UPDATE approvals_action SET approvals_needed = 0",
        "UPDATE approvals_action SET state = 'pending'",
        "UPDATE approvals_actionpersonal SET recipient = 'x'",
        "UPDATE approvals_approval SET given_at = now()",
        "UPDATE approvals_attempt SET outcome = 'failed'",
        "UPDATE approvals_configversion SET source = ''",
        "UPDATE approvals_remark SET text = ''",
        "DELETE FROM approvals_actionpersonal",
        "DELETE FROM approvals_approval",
        "DELETE FROM approvals_attempt",
        "DELETE FROM approvals_remark",
        "TRUNCATE approvals_action CASCADE",
    ],
)
def test_what_is_recorded_cannot_be_changed(world, statement):
    world.run(world.approve(world.refund(), reason="Checked."))

    with (
        pytest.raises(DatabaseError, match=r"pgtrigger|needs_a_person"),
        connection.cursor() as sql,
    ):
        sql.execute(statement)


def test_an_action_cannot_start_without_its_approvals(world):
    world.refund()
    Action.objects.update(state="approved")

    with pytest.raises(DatabaseError, match="lacks its approvals"):
        Action.objects.update(state="executing")
