import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# Django adds one of these to each unique text column. Nothing searches these by prefix.
PREFIX_INDEXES = {
    "approvals_action_key_digest_6d569533_like": ("approvals_action", "key_digest"),
    "approvals_action_amends_id_7d28378c_like": ("approvals_action", "amends_id"),
    "approvals_actionpersonal_action_id_6e96f422_like": ("approvals_actionpersonal", "action_id"),
    "approvals_customer_id_4f981c0e_like": ("approvals_customer", "id"),
}


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0008_approver_totals"),
    ]

    operations = [
        *(
            migrations.RunSQL(
                f"DROP INDEX IF EXISTS {name}",
                f"CREATE INDEX {name} ON {table} ({column} text_pattern_ops)",
            )
            for name, (table, column) in PREFIX_INDEXES.items()
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="action",
            name="runs_only_with_approvals",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="action",
            name="payload_is_fixed",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="action",
            name="approver_totals_are_told",
        ),
        migrations.AlterField(
            model_name="action",
            name="undo_of",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="undos",
                to="approvals.action",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("undo_of__isnull", False)),
                fields=["undo_of"],
                name="action_undoing",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="payload_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."scope" IS DISTINCT FROM (NEW."scope") OR OLD."key_digest" IS DISTINCT FROM (NEW."key_digest") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."owner_id" IS DISTINCT FROM (NEW."owner_id") OR OLD."staged_by_id" IS DISTINCT FROM (NEW."staged_by_id") OR OLD."config_id" IS DISTINCT FROM (NEW."config_id") OR OLD."tool" IS DISTINCT FROM (NEW."tool") OR OLD."effect" IS DISTINCT FROM (NEW."effect") OR OLD."connector" IS DISTINCT FROM (NEW."connector") OR OLD."target" IS DISTINCT FROM (NEW."target") OR OLD."public_arguments" IS DISTINCT FROM (NEW."public_arguments") OR OLD."pinned" IS DISTINCT FROM (NEW."pinned") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."exponent" IS DISTINCT FROM (NEW."exponent") OR OLD."title" IS DISTINCT FROM (NEW."title") OR OLD."fingerprint" IS DISTINCT FROM (NEW."fingerprint") OR OLD."amends_id" IS DISTINCT FROM (NEW."amends_id") OR OLD."undo_of_id" IS DISTINCT FROM (NEW."undo_of_id") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."incoming" IS DISTINCT FROM (NEW."incoming") OR OLD."alias" IS DISTINCT FROM (NEW."alias") OR OLD."requested_by_id" IS DISTINCT FROM (NEW."requested_by_id") OR OLD."thread" IS DISTINCT FROM (NEW."thread") OR OLD."after_id" IS DISTINCT FROM (NEW."after_id") OR OLD."batch_id" IS DISTINCT FROM (NEW."batch_id") OR OLD."edited" IS DISTINCT FROM (NEW."edited") OR OLD."editors" IS DISTINCT FROM (NEW."editors"))',
                    func='RAISE EXCEPTION \'pgtrigger: Cannot update of "id", "agent_id", "scope", "key_digest", "customer_id", "owner_id", "staged_by_id", "config_id", "tool", "effect", "connector", "target", "public_arguments", "pinned", "digest", "amount", "currency", "exponent", "title", "fingerprint", "amends_id", "undo_of_id", "created_at", "incoming", "alias", "requested_by_id", "thread", "after_id", "batch_id", "edited", "editors" rows from % table\', TG_TABLE_NAME;',
                    hash="febf84a1be45bafff10af3a25eb7643b44d9f32f",
                    operation='UPDATE OF "id", "agent_id", "scope", "key_digest", "customer_id", "owner_id", "staged_by_id", "config_id", "tool", "effect", "connector", "target", "public_arguments", "pinned", "digest", "amount", "currency", "exponent", "title", "fingerprint", "amends_id", "undo_of_id", "created_at", "incoming", "alias", "requested_by_id", "thread", "after_id", "batch_id", "edited", "editors"',
                    pgid="pgtrigger_payload_is_fixed_17008",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="runs_only_with_approvals",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NEW.\"state\" = 'executing' AND OLD.\"state\" = 'approved')",
                    func="\n                    IF NEW.approvals_needed > (\n                        SELECT count(*) FROM approvals_approval\n                        WHERE action_id = NEW.id AND digest = NEW.digest AND voided_at IS NULL\n                    ) THEN\n                        RAISE EXCEPTION 'action % lacks its approvals', NEW.id;\n                    END IF;\n                    RETURN NEW;\n                ",
                    hash="8e4810395cb7703c4a34bb44772930e02effcfc8",
                    operation='UPDATE OF "state"',
                    pgid="pgtrigger_runs_only_with_approvals_6c459",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="approver_totals_are_told",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded')) <> (NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded')))",
                    func="\n    \n    INSERT INTO approvals_approvertotal\n        (person_id, currency, block, earliest, latest, amount, merged)\n \n        SELECT person, OLD.currency, approval.id / 64,\n            approval.given_at, approval.given_at, -1 * OLD.amount, false\n        FROM approvals_approval approval, unnest(ARRAY[approval.person_id, approval.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND OLD.id = approval.action_id AND OLD.amount > 0\n            AND approval.voided_at IS NULL AND (OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT OLD.incoming)\n    \n    UNION ALL \n        SELECT person, NEW.currency, approval.id / 64,\n            approval.given_at, approval.given_at, 1 * NEW.amount, false\n        FROM approvals_approval approval, unnest(ARRAY[approval.person_id, approval.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND NEW.id = approval.action_id AND NEW.amount > 0\n            AND approval.voided_at IS NULL AND (NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT NEW.incoming)\n    ;\n    RETURN NULL;\n",
                    hash="c34a889db98af291eb615bcf82c8398839eb380d",
                    operation='UPDATE OF "state"',
                    pgid="pgtrigger_approver_totals_are_told_00af7",
                    table="approvals_action",
                    when="AFTER",
                ),
            ),
        ),
    ]
