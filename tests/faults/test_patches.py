"""A patch that no longer fits its target would fail a run for the wrong reason."""

from inspect import Parameter, signature
from pkgutil import resolve_name

import pytest

from tests.faults import patches

PATCHES = patches.SAFEGUARDS | patches.TRAPS


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_takes_the_arguments_of_the_function_that_it_replaces(name, monkeypatch):
    replaced = []
    monkeypatch.setattr(
        patches, "around", lambda target: lambda new: replaced.append((target, new))
    )
    PATCHES[name]()

    assert replaced
    for target, new in replaced:
        parameters = signature(original := resolve_name(target)).parameters.values()
        by_place = [each for each in parameters if each.kind == Parameter.POSITIONAL_OR_KEYWORD]
        by_name = {each.name: each for each in parameters if each.kind == Parameter.KEYWORD_ONLY}
        signature(new).bind(original, *by_place, **by_name)
