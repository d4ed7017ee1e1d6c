"""The other scenarios need prompts, resources, media, or requests from server to client."""

import pytest

from tests.agents_api.clients import events
from tests.agents_api.conformance import checks, signing_proxy

# The suite calls these two by name.
ITS_TOOLS = """
[limits]
calls_per_minute = 100000

[tools.test_simple_text]
connector = "office"
effect = "read"
description = "Give a text."
arguments = { type = "object" }

[tools.test_error_handling]
connector = "office"
effect = "read"
description = "Fail, since the suite sends no argument."
arguments = { type = "object", required = ["id"], properties.id.type = "string" }
"""
SHARED = ["tools-list", "tools-call-simple-text", "tools-call-error", "dns-rebinding-protection"]
APPLICABLE = {
    "2025-11-25": [*SHARED, "server-initialize", "ping"],
    "2026-07-28": [*SHARED, "server-stateless", "http-header-validation", "caching"],
}
# Checks inside those scenarios that need sampling, prompts or resources.
INAPPLICABLE = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
}


@pytest.mark.parametrize("revision", APPLICABLE)
def test_the_applicable_scenarios_pass(web, world, office, tmp_path, revision):
    world.configure(ITS_TOOLS)
    world.grant("test_simple_text", "test_error_handling")
    office.always_reply("read", {"text": "This is a simple text."})

    with signing_proxy(web.url, world.key) as url:
        found = checks(f"{url}/mcp", revision, tmp_path)

    for scenario in APPLICABLE[revision]:
        applied = [check for check in found[scenario] if check["id"] not in INAPPLICABLE]
        assert [check for check in applied if check["status"] in ("FAILURE", "WARNING")] == []
        assert any(check["status"] == "SUCCESS" for check in applied), scenario
    # The suite would take a refusal's text for that tool's answer.
    assert "test_simple_text" in [event.tool for event in events("call.read")]
