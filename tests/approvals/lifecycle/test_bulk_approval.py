import pytest

from approvals.values.errors import Forbidden

ALLOWS = '[[rules]]\nname = "Routine"\nbulk = true\n'


@pytest.mark.parametrize(
    ("at_staging", "now", "why"),
    [
        ("", "", "No rule allows"),
        ("", ALLOWS, "allowed only after this was staged"),
        (ALLOWS, ALLOWS + '[[rules]]\nname = "Slow"\nbulk = false', "“Slow” forbids"),
        (ALLOWS, ALLOWS + '[[rules]]\nname = "Sure"\nconfirm = ["amount"]', "to confirm it"),
        (ALLOWS, ALLOWS + 'when = "facts.absent == 1"', "“Routine” .* could not be evaluated"),
    ],
    ids=["no rule", "allowed later", "forbidden", "confirmation", "not evaluable"],
)
def test_a_refused_bulk_approval_gives_the_true_reason(world, at_staging, now, why):
    world.configure(at_staging)
    action = world.refund()
    world.configure(now)
    with pytest.raises(Forbidden, match=why):
        world.approve(action, bulk=True)
