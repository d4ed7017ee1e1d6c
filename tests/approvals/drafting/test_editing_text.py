import tomllib

import pytest

from approvals.config import blocks, editing
from tests.approvals.drafting.steps import RULES

TEXT = f"# Ours.\nversion = 1\n{RULES}"


def test_a_changed_key_leaves_every_other_byte_alone():
    changed = editing.put(TEXT, ("rules", 0), {"over": {"USD": "700.00", "EUR": "450.00"}})
    assert changed == TEXT.replace('"500.00"', '"700.00"')


def test_a_removed_rule_takes_its_own_comment_and_no_other():
    left = editing.remove(TEXT, ("rules", 0))
    assert [rule["name"] for rule in tomllib.loads(left)["rules"]] == ["Tags"]
    assert "finance" not in left
    assert "# Ours." in left
    assert "# A loose remark." in left


@pytest.mark.parametrize(
    "written",
    [
        'rules = [{ name = "A", over = { USD = "1" } }]\napprover_limits = { senior = {} }\n',
        'approver_limits.senior.per_day.USD = "1"\n[[rules]]\nname = "A"\n[rules.over]\nUSD = "1"',
        '[[ "rules" ]] # [x]\nname = "A"\nwhen = """\n[[rules]]\n"""\nover.USD = "1"\n'
        '[approver_limits.senior.per_day]\nUSD = "1"\n',
        '[approver_limits]\nsenior = { per_day = { USD = "1" } }\n[[rules]]\nname = "A"\n',
    ],
)
def test_every_way_to_write_a_table_can_be_changed_added_to_and_removed(written):
    amounts = {"EUR": "2.00", "JPY": "3"}
    text = editing.put(written, ("rules", 0), {"over": amounts})
    text = editing.put(text, ("rules", 1), {"name": 'B "]\n[x]', "approvals": 2, "role": None})
    for role in ("senior", "analyst"):
        text = editing.put(text, ("approver_limits", role), {"per_day": amounts})
    read = tomllib.loads(text)
    assert read["rules"][0]["over"] == amounts
    assert read["rules"][1:] == [{"name": 'B "]\n[x]', "approvals": 2}]
    assert read["approver_limits"] == {role: {"per_day": amounts} for role in ("senior", "analyst")}

    text = editing.remove(editing.remove(text, ("rules", 0)), ("approver_limits", "senior"))
    read = tomllib.loads(text)
    assert (len(read["rules"]), list(read["approver_limits"])) == (1, ["analyst"])


def test_changes_to_different_tables_are_put_together_and_to_the_same_one_are_not():
    mine = editing.put(TEXT.replace('"500.00"', '"700.00"'), ("rules", 2), {"name": "Mine"})
    theirs = editing.remove(TEXT, ("rules", 1)).replace("= 100", "= 5")
    read = tomllib.loads(blocks.merged(TEXT, mine, theirs))
    assert [rule["name"] for rule in read["rules"]] == ["Large refunds", "Mine"]
    assert (read["rules"][0]["over"]["USD"], read["budgets"][0]["max_count"]) == ("700.00", 5)
    with pytest.raises(blocks.BothChanged, match="Large refunds"):
        blocks.merged(TEXT, mine, TEXT.replace("approvals = 2", "approvals = 3"))
