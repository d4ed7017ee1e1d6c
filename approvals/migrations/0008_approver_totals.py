import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from approvals.rollups.approver_totals import SUM_EVERYTHING


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0007_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="ApproverTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("person_id", models.BigIntegerField()),
                ("currency", models.TextField(db_collation="C")),
                ("block", models.BigIntegerField()),
                ("earliest", models.DateTimeField()),
                ("latest", models.DateTimeField()),
                ("amount", models.DecimalField(decimal_places=0, max_digits=40)),
                ("merged", models.BooleanField()),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="approver_totals_are_told",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded')) <> (NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded')))",
                    func="\n    \n    INSERT INTO approvals_approvertotal\n        (person_id, currency, block, earliest, latest, amount, merged)\n \n        SELECT person, OLD.currency, approval.id / 64,\n            approval.given_at, approval.given_at, -1 * OLD.amount, false\n        FROM approvals_approval approval, unnest(ARRAY[approval.person_id, approval.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND OLD.id = approval.action_id AND OLD.amount > 0\n            AND approval.voided_at IS NULL AND (OLD.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT OLD.incoming)\n    \n    UNION ALL \n        SELECT person, NEW.currency, approval.id / 64,\n            approval.given_at, approval.given_at, 1 * NEW.amount, false\n        FROM approvals_approval approval, unnest(ARRAY[approval.person_id, approval.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND NEW.id = approval.action_id AND NEW.amount > 0\n            AND approval.voided_at IS NULL AND (NEW.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT NEW.incoming)\n    ;\n    RETURN NULL;\n",
                    hash="29e8dadf42cd8c8bc5a7f791e12c243ea961a55f",
                    operation="UPDATE",
                    pgid="pgtrigger_approver_totals_are_told_00af7",
                    table="approvals_action",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="approver_totals_are_told",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    declare="DECLARE action record;",
                    func="\n    SELECT id, state, incoming, currency, amount INTO action\n    FROM approvals_action WHERE id = NEW.action_id FOR NO KEY UPDATE;\n    \n    INSERT INTO approvals_approvertotal\n        (person_id, currency, block, earliest, latest, amount, merged)\n \n        SELECT person, action.currency, OLD.id / 64,\n            OLD.given_at, OLD.given_at, -1 * action.amount, false\n        FROM (SELECT) AS once, unnest(ARRAY[OLD.person_id, OLD.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND action.id = OLD.action_id AND action.amount > 0\n            AND OLD.voided_at IS NULL AND (action.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT action.incoming)\n    \n    UNION ALL \n        SELECT person, action.currency, NEW.id / 64,\n            NEW.given_at, NEW.given_at, 1 * action.amount, false\n        FROM (SELECT) AS once, unnest(ARRAY[NEW.person_id, NEW.on_behalf_of_id]) AS person\n        WHERE person IS NOT NULL AND action.id = NEW.action_id AND action.amount > 0\n            AND NEW.voided_at IS NULL AND (action.state IN ('pending', 'needs_info', 'approved', 'executing', 'unknown', 'submitted', 'succeeded') AND NOT action.incoming)\n    ;\n    RETURN NULL;\n",
                    hash="b10b6e91c0610b9df4f028d327bff0b49d27ea9e",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_approver_totals_are_told_07bd0",
                    table="approvals_approval",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="approvertotal",
            index=models.Index(fields=["person_id", "latest"], name="approver_total_by_time"),
        ),
        migrations.AddIndex(
            model_name="approvertotal",
            index=models.Index(fields=["merged", "block"], name="approver_total_by_block"),
        ),
        migrations.RunSQL([SUM_EVERYTHING], migrations.RunSQL.noop),
    ]
