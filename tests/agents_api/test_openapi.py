import subprocess
import sys

from approvals.lifecycle.deciding import decisions
from approvals.models import Action
from tests.agents_api.clients import events

ROUTES = {
    "/actions": {"get", "post"},
    "/actions/preview": {"post"},
    "/actions/{action_id}": {"get"},
    "/actions/{action_id}/cancel": {"post"},
    "/actions/{action_id}/answer": {"post"},
    "/batches": {"post"},
    "/batches/{batch_id}": {"get"},
    "/batches/{batch_id}/rows": {"get"},
    "/batches/{batch_id}/cancel": {"post"},
    "/changes": {"get"},
    "/threads/{thread}/transcript": {"put"},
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
SETTINGS = """
headers.Authorization = "Bearer {key}"

[[operations]]
include-operation-id = "mint_token"
headers.Authorization = "Bearer {host_key}"

[[operations]]
include-operation-id = "read"
parameters.tool = "lookup_transaction"

[[operations]]
include-operation-id = "answer_question"
parameters.action_id = "{asked}"

[[operations]]
include-operation-id = "get_action"
parameters = {{ action_id = "{asked}", wait = 0.01 }}

[[operations]]
include-operation-id = "list_changes"
parameters.wait = 0.01
"""


def test_the_document_needs_no_key_and_lists_every_route(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]

    assert {path.removeprefix("/api/v1"): set(paths[path]) for path in paths} == ROUTES


def test_schemathesis_finds_no_server_error_and_no_mismatch(web, world, host, tmp_path):
    world.configure("[limits]\ncalls_per_minute = 100000")
    # The document's examples name ch_123, so they get past the first refusal.
    world.stripe.add_payment("ch_123", 16589, "GBP")
    asked = world.refund()
    decisions.ask(asked.id, by=world.analyst, digest=asked.digest, question="Which jars?")
    settings = SETTINGS.format(key=world.key, host_key=host.secret, asked=asked.id)
    (tmp_path / "schemathesis.toml").write_text(settings)

    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{web.url}/api/v1/openapi.json"),
            *("--checks", ",".join(CHECKS), "--seed", "1", "--max-examples", "10"),
            *("--suppress-health-check", "all", "--no-color", "--generation-database", "none"),
            *("--request-timeout", "90", "--phases", "examples,coverage,fuzzing"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    for reached in (
        "action.answered",
        "call.previewed",
        "call.read",
        "token.minted",
        "transcript.stored",
    ):
        assert events(reached), reached
    assert Action.objects.filter(target="ch_123").exists()
