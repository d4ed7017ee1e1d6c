import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0002_new_tables"),
    ]

    operations = [
        migrations.AddField(
            model_name="action",
            name="after",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.action",
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="batch_total",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="action",
            name="checks",
            field=models.JSONField(db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="action",
            name="edited",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="editors",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="in_line",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="action",
            name="incoming",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="action",
            name="is_followed",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="action",
            name="requested_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="required_teams",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="thread",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="action",
            name="waits_for",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="followers",
                to="approvals.action",
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="with_batch",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="actionpersonal",
            name="idempotency_key",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="actionpersonal",
            name="metadata",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="agent",
            name="opened_by",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="on_behalf_of",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="teams",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="person",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="configversion",
            name="folder",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="configversion",
            name="proposed_by",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="configversion",
            name="stored",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="customertoken",
            name="metadata",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="customertoken",
            name="thread",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="delivery",
            name="reached",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="heartbeat",
            name="reaches_redis",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="logcheck",
            name="progress",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="receiver",
            name="gone_url",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="hourly",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="remark",
            name="shared",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="deputy_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="teams",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, db_default=[], default=list, size=None
            ),
        ),
        migrations.AlterField(
            model_name="logcheck",
            name="kind",
            field=models.TextField(
                choices=[("verify", "Verify"), ("hourly", "Hourly"), ("copy", "Copy")],
                primary_key=True,
                serialize=False,
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="batch",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="approvals.batch",
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="batch",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.batch",
            ),
        ),
    ]
