import django.contrib.postgres.fields
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from approvals.rollups.counting import COUNT_EVERYTHING


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0021_batch_cover"),
    ]

    operations = [
        migrations.CreateModel(
            name="BudgetChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sign", models.SmallIntegerField()),
                ("unsent", models.BooleanField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("agent_id", models.TextField()),
                ("customer_id", models.TextField(null=True)),
                ("tool", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", models.TextField()),
                ("incoming", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="BudgetTotal",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "key",
                        "subject",
                        "unit",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.TextField(db_collation="C")),
                ("subject", models.TextField(db_collation="C")),
                ("unit", models.TextField(db_collation="C")),
                ("used", models.DecimalField(decimal_places=0, max_digits=40)),
                ("unsent", models.DecimalField(decimal_places=0, max_digits=40)),
            ],
        ),
        migrations.CreateModel(
            name="BudgetWindow",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="StaleQuarter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("quarter", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "span",
                        "start",
                        "series",
                        "queue",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("span", models.IntegerField()),
                ("start", models.IntegerField()),
                ("series", models.TextField(db_collation="C")),
                ("queue", models.TextField(db_collation="C")),
                (
                    "key",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(db_collation="C"), size=None
                    ),
                ),
                ("count", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=0, max_digits=40)),
            ],
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(
                    ("state", "rejected"),
                    models.Q(("checks__contains", [{"result": "failed"}]), _negated=True),
                ),
                fields=["created_at", "id"],
                name="action_uncaught",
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
        migrations.AddIndex(
            model_name="budgettotal",
            index=models.Index(fields=["key", "unit", "-used", "subject"], name="total_by_use"),
        ),
        # Budgets' totals depend on the configuration, so the scheduler makes those.
        migrations.RunSQL([COUNT_EVERYTHING], migrations.RunSQL.noop),
    ]
