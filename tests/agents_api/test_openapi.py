import subprocess
import sys

from tests.agents_api.clients import refund

ROUTES = {
    "/actions": {"get", "post"},
    "/actions/preview": {"post"},
    "/actions/{action_id}": {"get"},
    "/actions/{action_id}/cancel": {"post"},
    "/actions/{action_id}/answer": {"post"},
    "/tools": {"get"},
    "/reads/{tool}": {"post"},
    "/tokens": {"post"},
}
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]


def test_the_document_needs_no_key_and_lists_every_route(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]

    assert {path.removeprefix("/api/v1"): set(paths[path]) for path in paths} == ROUTES


def test_schemathesis_finds_no_server_error_and_no_mismatch(web, world, rest, office, tmp_path):
    world.configure("[limits]\ncalls_per_minute = 100000")
    # The document's examples name ch_123, so these reach past the first refusal.
    world.stripe.add_payment("ch_123", 16589, "GBP")
    rest.stage("refund_payment", refund("ch_123", 100))

    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{web.url}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {world.key}", "--checks", ",".join(CHECKS)),
            *("--seed", "1", "--max-examples", "15", "--request-timeout", "60"),
            *("--suppress-health-check", "all", "--no-color", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
