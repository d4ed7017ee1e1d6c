"""Link the events of format 1 to the payments and customers that they concern."""

import json
import tomllib

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# What `record` links for a new event, for the events of format 1. It is spelled out here, with that
# format's tools, so that later changes to the code cannot change what this migration does.
BUILT_IN_TARGETS = {
    "lookup_transaction": "transaction_id",
    "get_settlement_status": "transaction_id",
    "check_refund_eligibility": "transaction_id",
    "summarize_chargeback": "chargeback_id",
}

_OF_ACTIONS = """
    SELECT event.id AS event_id, action.tool, action.target, action.alias,
        action.staged_facts ->> 'transaction_id' AS payment,
        CASE WHEN action.staged_facts -> 'public' = 'true' THEN '' ELSE action.customer_id END
            AS customer
    FROM approvals_action action
    JOIN approvals_event event ON event.action_id = action.id AND event.type = 'action.staged'
"""
_OF_FINDINGS = """
    SELECT event.id AS event_id, finding.tool, finding.target,
        '' AS alias, '' AS payment, '' AS customer
    FROM approvals_finding finding
    JOIN approvals_event event ON event.action_id = finding.action_id
    WHERE starts_with(event.type, 'reconciliation.') AND event.target <> finding.target
"""
# `OFFSET 0` keeps PostgreSQL from parsing a call once for each use of it.
_CALLS = """
    SELECT id, type, tool, target, customer, target_name,
        part -> 'arguments' AS arguments, part -> 'result' AS result,
        target_name IS NOT NULL AND canonical::jsonb #>> '{detail,outcome}' = 'ok' AS found_target
    FROM (
        SELECT event.*, part.canonical::jsonb AS part, %(targets)s::jsonb ->> tool AS target_name
        FROM approvals_event event
        LEFT JOIN approvals_eventpersonal part ON part.event_id = event.id
        WHERE type IN ('call.read', 'call.refused', 'call.previewed')
        OFFSET 0
    ) AS parsed
    OFFSET 0
"""
_OF_A_CALL = r"""
    -- These have a target only if the provider had checked it.
    SELECT id AS event_id, tool, target, '' AS alias, '' AS payment, customer
    WHERE type <> 'call.read' AND customer <> ''
    UNION ALL
    SELECT id, tool, target, arguments ->> target_name, result ->> 'transaction_id', customer
    WHERE found_target
    UNION ALL
    SELECT id, tool, coalesce(item ->> 'chargeback_id', item ->> 'transaction_id'), '',
        item ->> 'transaction_id', customer
    FROM jsonb_array_elements(jsonb_build_array(result) || coalesce(result -> 'items', '[]')) item
    WHERE item ->> 'transaction_id' IS NOT NULL
    UNION ALL
    SELECT id, tool, found[2], '', '', ''
    FROM regexp_matches(arguments #>> '{}', '"([^"\\]+)":\s*"([^"\\]*)"', 'g') found
    -- The search is slow, and most calls have no argument but their target.
    WHERE arguments <> jsonb_build_object(coalesce(target_name, ''), target)
        AND (found[1] IN ('id', target_name) OR right(found[1], 3) = '_id')
        AND found[2] <> target AND NOT %(sensitive)s::jsonb ? (tool || ' ' || found[1])
"""


def _as_links(found: str) -> str:
    return f"""
        event_id, target, coalesce(nullif(alias, target), ''),
            CASE WHEN payment <> target AND strpos(payment, '[') = 0 THEN payment ELSE '' END,
            coalesce(customer, '')
        FROM ({found} OFFSET 0) AS found
        WHERE length(target) BETWEEN 1 AND 255 AND strpos(target, '[') = 0
            AND coalesce(length(alias), 0) <= 255 AND coalesce(length(payment), 0) <= 255
            -- A path may name a person, and a public file is nobody's.
            AND tool <> 'send_document'
    """


# Repeats are removed call by call, so that nothing sorts the whole log.
FILL = f"""
    INSERT INTO approvals_link (event_id, target, alias, payment, customer)
    SELECT {_as_links(_OF_ACTIONS)}
    UNION ALL
    SELECT link.* FROM ({_CALLS}) AS call, LATERAL (SELECT DISTINCT {_as_links(_OF_A_CALL)}) AS link
    UNION ALL
    SELECT DISTINCT {_as_links(_OF_FINDINGS)}
"""


def link_earlier_events(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    targets, sensitive = dict(BUILT_IN_TARGETS), []
    for version in apps.get_model("approvals", "ConfigVersion").objects.order_by("number"):
        tools = tomllib.loads(version.source).get("tools", {})
        for name, table in tools.items():
            if "target" in table:
                targets[name] = table["target"]
            sensitive += [f"{name} {field}" for field in table.get("sensitive", ())]
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(FILL, {"targets": json.dumps(targets), "sensitive": json.dumps(sensitive)})
        cursor.execute("ANALYZE approvals_link")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_new_columns")]

    operations = [migrations.RunPython(link_earlier_events, migrations.RunPython.noop)]
