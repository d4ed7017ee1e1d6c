"""What a shell does once the console has changed the configuration."""

import pytest
from django.core.management import CommandError

from approvals.config.active import active
from approvals.controls.console_changes import WouldUndo
from approvals.values.errors import Conflict
from console.management.commands import up
from console.stack.errors import StackError
from tests.approvals.drafting.steps import RULES, agree, propose, text_in_force
from tests.console.test_config_and_agent_commands import secondkey


@pytest.fixture
def file(world, second, tmp_path):
    """As it was applied, before the console raised a threshold."""
    path = tmp_path / "secondkey.toml"
    path.write_text(text_in_force())
    agree(propose(world.admin, '"500.00"', '"700.00"'), second)
    return path


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_restart_keeps_a_console_change_and_says_so(file, capsys):
    up._apply(file.read_text(), file)
    assert "Version 3 stays in force" in "".join(capsys.readouterr())
    with pytest.raises(StackError, match="would undo"):
        up._apply(file.read_text().replace("= 100", "= 5"), file)
    assert active().number == 3


def test_an_old_file_is_applied_only_on_purpose(file):
    with pytest.raises(WouldUndo, match='"Large refunds": version 3, by admin and admin2'):
        secondkey("config", "apply", file)
    secondkey("config", "apply", file, "--undo-console-changes")
    assert active().rules[0].over["USD"] == 50000


def test_pulling_keeps_the_files_own_edits_and_it_can_then_be_applied(file):
    old = file.read_text()
    edit(file, "= 100", "= 5 # for now")
    assert "edits of its own" in secondkey("config", "pull", file)[0]
    assert file.read_text() == text_in_force().replace("= 100", "= 5 # for now")
    secondkey("config", "apply", file)
    edit(file, '"700.00"', '"800.00"')
    secondkey("config", "apply", file)
    assert active().rules[0].over["USD"] == 80000

    file.write_text(old)
    assert "now has the text in force" in secondkey("config", "pull", file)[0]
    assert file.read_text() == text_in_force()


def test_pulling_writes_nothing_when_it_would_have_to_choose(file):
    edit(file, '"500.00"', '"600.00"')
    with pytest.raises(Conflict, match="both changed rules “Large refunds”"):
        secondkey("config", "pull", file)
    assert '"600.00"' in file.read_text()
    with pytest.raises(CommandError, match="cannot be written"):
        secondkey("config", "pull", file.parent / "nowhere" / "secondkey.toml")


def test_a_new_order_of_the_rules_is_a_change_too(world, second):
    one, two = (f'[[rules]]\nname = "{name}"\nqueue = "{name}"\n' for name in "AB")
    world.configure(RULES + one + two)
    agree(propose(world.admin, one + two, two + one), second)
    with pytest.raises(WouldUndo, match="the order of the rules"):
        world.configure(RULES + one + two)
