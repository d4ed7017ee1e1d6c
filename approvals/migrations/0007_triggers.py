import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0006_indexes_and_constraints"),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="action",
            name="payload_is_fixed",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="payload_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."scope" IS DISTINCT FROM (NEW."scope") OR OLD."key_digest" IS DISTINCT FROM (NEW."key_digest") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."owner_id" IS DISTINCT FROM (NEW."owner_id") OR OLD."staged_by_id" IS DISTINCT FROM (NEW."staged_by_id") OR OLD."config_id" IS DISTINCT FROM (NEW."config_id") OR OLD."tool" IS DISTINCT FROM (NEW."tool") OR OLD."effect" IS DISTINCT FROM (NEW."effect") OR OLD."connector" IS DISTINCT FROM (NEW."connector") OR OLD."target" IS DISTINCT FROM (NEW."target") OR OLD."public_arguments" IS DISTINCT FROM (NEW."public_arguments") OR OLD."pinned" IS DISTINCT FROM (NEW."pinned") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."exponent" IS DISTINCT FROM (NEW."exponent") OR OLD."title" IS DISTINCT FROM (NEW."title") OR OLD."fingerprint" IS DISTINCT FROM (NEW."fingerprint") OR OLD."amends_id" IS DISTINCT FROM (NEW."amends_id") OR OLD."undo_of_id" IS DISTINCT FROM (NEW."undo_of_id") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."incoming" IS DISTINCT FROM (NEW."incoming") OR OLD."alias" IS DISTINCT FROM (NEW."alias") OR OLD."requested_by_id" IS DISTINCT FROM (NEW."requested_by_id") OR OLD."thread" IS DISTINCT FROM (NEW."thread") OR OLD."after_id" IS DISTINCT FROM (NEW."after_id") OR OLD."batch_id" IS DISTINCT FROM (NEW."batch_id") OR OLD."edited" IS DISTINCT FROM (NEW."edited") OR OLD."editors" IS DISTINCT FROM (NEW."editors"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="a2a736f706703eeaf696a21a030b5aa49cc18d04",
                    operation="UPDATE",
                    pgid="pgtrigger_payload_is_fixed_17008",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="changes_are_fed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF OLD.state IS DISTINCT FROM NEW.state THEN\n                        INSERT INTO approvals_change\n                            (action_id, agent, scope, previous_state, state, at)\n                        VALUES (\n                            NEW.id, NEW.agent_id, NEW.scope,\n                            coalesce(OLD.state, ''), NEW.state, NEW.updated_at\n                        );\n                    END IF;\n                    RETURN NULL;\n                ",
                    hash="711a420e58edf244d3dbe13878bbf513922bc119",
                    operation='INSERT OR UPDATE OF "state"',
                    pgid="pgtrigger_changes_are_fed_b9ac4",
                    table="approvals_action",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="rollups_are_told",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF ((OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted') OR OLD.state = 'succeeded' AND OLD.finished_at IS NOT NULL), OLD.state IN ('pending', 'needs_info', 'approved'), CASE WHEN OLD.state = 'succeeded' THEN OLD.finished_at END, OLD.agent_id, OLD.customer_id, OLD.tool, OLD.amount, OLD.currency, OLD.incoming)\n        IS DISTINCT FROM ((NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted') OR NEW.state = 'succeeded' AND NEW.finished_at IS NOT NULL), NEW.state IN ('pending', 'needs_info', 'approved'), CASE WHEN NEW.state = 'succeeded' THEN NEW.finished_at END, NEW.agent_id, NEW.customer_id, NEW.tool, NEW.amount, NEW.currency, NEW.incoming)\n    THEN\n        INSERT INTO approvals_budgetchange (sign, unsent, finished_at, agent_id, customer_id, tool, amount, currency, incoming)\n        SELECT -1, OLD.state IN ('pending', 'needs_info', 'approved'), CASE WHEN OLD.state = 'succeeded' THEN OLD.finished_at END, OLD.agent_id, OLD.customer_id, OLD.tool, OLD.amount, OLD.currency, OLD.incoming WHERE (OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted') OR OLD.state = 'succeeded' AND OLD.finished_at IS NOT NULL)\n        UNION ALL SELECT 1, NEW.state IN ('pending', 'needs_info', 'approved'), CASE WHEN NEW.state = 'succeeded' THEN NEW.finished_at END, NEW.agent_id, NEW.customer_id, NEW.tool, NEW.amount, NEW.currency, NEW.incoming WHERE (NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted') OR NEW.state = 'succeeded' AND NEW.finished_at IS NOT NULL);\n    END IF;\n    IF (OLD.created_at, OLD.state, OLD.queue, OLD.checks, OLD.reason_code, OLD.error, OLD.approvals_needed, OLD.decided_at, OLD.decided_by_id, OLD.staged_by_id, OLD.amends_id, OLD.agent_id, OLD.effect, OLD.amount, OLD.currency, OLD.exponent, OLD.incoming) IS NOT DISTINCT FROM (NEW.created_at, NEW.state, NEW.queue, NEW.checks, NEW.reason_code, NEW.error, NEW.approvals_needed, NEW.decided_at, NEW.decided_by_id, NEW.staged_by_id, NEW.amends_id, NEW.agent_id, NEW.effect, NEW.amount, NEW.currency, NEW.exponent, NEW.incoming) THEN\n        RETURN NULL;\n    END IF;\n    INSERT INTO approvals_stalequarter (quarter) VALUES (floor(date_part('epoch', NEW.created_at) / 900)::int);\n    IF OLD.created_at <> NEW.created_at THEN\n        INSERT INTO approvals_stalequarter (quarter) VALUES (floor(date_part('epoch', OLD.created_at) / 900)::int);\n    END IF;\n    IF NEW.amends_id IS NOT NULL THEN\n        WITH RECURSIVE earlier AS (\n            SELECT amends_id, created_at FROM approvals_action WHERE id = NEW.amends_id\n            UNION\n            SELECT action.amends_id, action.created_at\n            FROM earlier JOIN approvals_action action ON action.id = earlier.amends_id\n        )\n        INSERT INTO approvals_stalequarter (quarter)\n        SELECT floor(date_part('epoch', created_at) / 900)::int FROM earlier WHERE amends_id IS NULL;\n    END IF;\n    IF OLD.queue <> NEW.queue THEN\n        INSERT INTO approvals_stalequarter (quarter)\n        SELECT floor(date_part('epoch', at) / 900)::int FROM approvals_event\n        WHERE action_id = NEW.id AND action_id <> '' AND type IN ('action.approval_given', 'action.rejected', 'action.superseded', 'action.asked');\n    END IF;\n    RETURN NULL;\n",
                    hash="1285b06ad2b09e871e86412dd2d3bb174e2ba865",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_rollups_are_told_f8567",
                    table="approvals_action",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="approval",
            name="only_voided",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="only_voided",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."action_id" IS DISTINCT FROM (NEW."action_id") OR OLD."person_id" IS DISTINCT FROM (NEW."person_id") OR OLD."on_behalf_of_id" IS DISTINCT FROM (NEW."on_behalf_of_id") OR OLD."teams" IS DISTINCT FROM (NEW."teams") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."confirmed" IS DISTINCT FROM (NEW."confirmed") OR OLD."given_at" IS DISTINCT FROM (NEW."given_at"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="58af6351ee70fbd8bdd76e936326fec98f7ba9bb",
                    operation="UPDATE",
                    pgid="pgtrigger_only_voided_0b629",
                    table="approvals_approval",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batch",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="17f0621da7e86099a189137aefba36a910b7b053",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_1e4a9",
                    table="approvals_batch",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batch",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="6c3f4d9b12e7a265ef2b37a30adc000647f1a47a",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_87928",
                    table="approvals_batch",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batch",
            trigger=pgtrigger.compiler.Trigger(
                name="request_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."key_digest" IS DISTINCT FROM (NEW."key_digest") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."scope" IS DISTINCT FROM (NEW."scope") OR OLD."requested_by_id" IS DISTINCT FROM (NEW."requested_by_id") OR OLD."tool" IS DISTINCT FROM (NEW."tool") OR OLD."row_count" IS DISTINCT FROM (NEW."row_count") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="280e9040e0376ba5eed8b69646b0686832fa15bc",
                    operation="UPDATE",
                    pgid="pgtrigger_request_is_fixed_1eda8",
                    table="approvals_batch",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batchdecision",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="ba09e7c002e53294eb553295bf8cfde90c0c34b3",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_d940d",
                    table="approvals_batchdecision",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batchdecision",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="1849ef4bd7ec9074950e32172f3cc8b696732968",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_deccc",
                    table="approvals_batchdecision",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batchdecision",
            trigger=pgtrigger.compiler.Trigger(
                name="decision_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."batch_id" IS DISTINCT FROM (NEW."batch_id") OR OLD."person_id" IS DISTINCT FROM (NEW."person_id") OR OLD."on_behalf_of_id" IS DISTINCT FROM (NEW."on_behalf_of_id") OR OLD."kind" IS DISTINCT FROM (NEW."kind") OR OLD."numbers" IS DISTINCT FROM (NEW."numbers") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."confirmed" IS DISTINCT FROM (NEW."confirmed") OR OLD."reason_code" IS DISTINCT FROM (NEW."reason_code") OR OLD."given_at" IS DISTINCT FROM (NEW."given_at"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="85011b742ada618841d495c1905ee9f4aac76c90",
                    operation="UPDATE",
                    pgid="pgtrigger_decision_is_fixed_962e6",
                    table="approvals_batchdecision",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batchrow",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="5d0e6e837512e9713186e124d9568d443fbeaffb",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_5ac36",
                    table="approvals_batchrow",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="batchrow",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="348f3060561bd0713d1c813aa9f5859424255e31",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_445a5",
                    table="approvals_batchrow",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configproposal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="088b26e9d53277dea638fc964207367d9b436ec3",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_673e8",
                    table="approvals_configproposal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configproposal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="e47bfb1ef645aa021e19b51dee723b0e3287e86a",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_72aa1",
                    table="approvals_configproposal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configproposal",
            trigger=pgtrigger.compiler.Trigger(
                name="change_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."base_id" IS DISTINCT FROM (NEW."base_id") OR OLD."text" IS DISTINCT FROM (NEW."text") OR OLD."definitions" IS DISTINCT FROM (NEW."definitions") OR OLD."proposed_by_id" IS DISTINCT FROM (NEW."proposed_by_id"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="8961dcbdc5b9f09e22092d09d566eea784b811f0",
                    operation="UPDATE",
                    pgid="pgtrigger_change_is_fixed_dfff5",
                    table="approvals_configproposal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="cover",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="efa945ddf93b4e8103b6d2dc9bc4e29c70e2a994",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_35cc9",
                    table="approvals_cover",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="cover",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="211ba490b64822f91511512f3fe2c82e1ffefa9c",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_3b710",
                    table="approvals_cover",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="cover",
            trigger=pgtrigger.compiler.Trigger(
                name="only_ended",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."absent_id" IS DISTINCT FROM (NEW."absent_id") OR OLD."deputy_id" IS DISTINCT FROM (NEW."deputy_id") OR OLD."starts_at" IS DISTINCT FROM (NEW."starts_at") OR OLD."ends_at" IS DISTINCT FROM (NEW."ends_at"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="f9b4ea071c1f880f956872f1488d8db557b7ee28",
                    operation="UPDATE",
                    pgid="pgtrigger_only_ended_ad0e3",
                    table="approvals_cover",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="cover",
            trigger=pgtrigger.compiler.Trigger(
                name="stays_ended",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."ended_at" IS NOT NULL)',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="55124d4774916fb5aadd8206901de189c75b29fb",
                    operation="UPDATE",
                    pgid="pgtrigger_stays_ended_308c4",
                    table="approvals_cover",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="rollups_are_told",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NEW.type IN ('action.approval_given', 'action.rejected', 'action.superseded', 'action.asked'))",
                    func="\n    INSERT INTO approvals_stalequarter (quarter)\n    SELECT floor(date_part('epoch', NEW.at) / 900)::int + later FROM generate_series(0, 2) AS later;\n    RETURN NULL;\n",
                    hash="275408aeb34b25dc29c8b05a159dd248fd28abda",
                    operation="INSERT",
                    pgid="pgtrigger_rollups_are_told_6f6b9",
                    table="approvals_event",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="legalhold",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="c4362e9150f813a88899562ef6a40b13bef9824e",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_baa14",
                    table="approvals_legalhold",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="legalhold",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="787d0f08b5e0d6404b57246af2cfb08ded3cc678",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_1bca0",
                    table="approvals_legalhold",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="link",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="155e67dad9e4216b8ce73163eeaaae9a0148c20d",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_a2463",
                    table="approvals_link",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="link",
            trigger=pgtrigger.compiler.Trigger(
                name="erasure_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (coalesce(current_setting('secondkey.erasing', true), '') = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="effb434f7d6b985650e62c0f5fb73c75eb813db0",
                    operation="DELETE",
                    pgid="pgtrigger_erasure_only_f269f",
                    table="approvals_link",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="link",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="785df0b85a1c3bb86a8a00f8aacdb93e5108f2d3",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_60a22",
                    table="approvals_link",
                    when="BEFORE",
                ),
            ),
        ),
    ]
