import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(
                            choices=[
                                ("analyst", "Analyst"),
                                ("senior", "Senior"),
                                ("compliance", "Compliance"),
                                ("admin", "Admin"),
                            ]
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                ("limits", models.JSONField(blank=True, default=dict)),
                ("time_zone", models.TextField(blank=True, default="")),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("scope", models.TextField(default="")),
                ("key_digest", models.TextField(unique=True)),
                ("created_at", models.DateTimeField()),
                ("tool", models.TextField()),
                ("effect", models.TextField()),
                ("connector", models.TextField()),
                ("target", models.TextField()),
                ("alias", models.TextField(default="")),
                ("public_arguments", models.JSONField()),
                ("pinned", models.JSONField(default=dict)),
                ("digest", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", models.TextField(default="")),
                ("exponent", models.SmallIntegerField(null=True)),
                ("title", models.TextField()),
                ("fingerprint", models.TextField()),
                ("state", models.TextField()),
                ("updated_at", models.DateTimeField()),
                ("staged_facts", models.JSONField(default=dict)),
                ("facts", models.JSONField(default=dict)),
                ("facts_at", models.DateTimeField()),
                ("provider_url", models.TextField(default="")),
                ("warnings", models.JSONField(default=list)),
                ("rules", models.JSONField(default=list)),
                ("approvals_needed", models.SmallIntegerField()),
                (
                    "required_roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "confirm",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("bulk", models.BooleanField(default=False)),
                ("queue", models.TextField(default="")),
                ("hold", models.DurationField(null=True)),
                ("expires_at", models.DateTimeField()),
                ("escalate_at", models.DateTimeField(null=True)),
                ("assigned_until", models.DateTimeField(null=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason_code", models.TextField(default="")),
                ("run_after", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("paused_at", models.DateTimeField(null=True)),
                ("stretched_by", models.DurationField(null=True)),
                ("attempt_count", models.IntegerField(default=0)),
                ("first_sent_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "attention",
                    models.TextField(
                        choices=[
                            ("unknown", "Outcome unknown"),
                            ("failed", "Failed"),
                            ("stalled", "Stalled"),
                            ("reversed", "The provider changed its answer"),
                            ("escalated", "Escalated"),
                        ],
                        default="",
                    ),
                ),
                ("reference", models.TextField(default="")),
                ("result", models.JSONField(null=True)),
                ("error", models.JSONField(null=True)),
                ("undo", models.JSONField(null=True)),
                (
                    "amends",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="superseded_by",
                        to="approvals.action",
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "staged_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "undo_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undos",
                        to="approvals.action",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConfigVersion",
            fields=[
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("source", models.TextField()),
                ("digest", models.TextField()),
                ("file_name", models.TextField()),
                ("applied_by", models.TextField()),
                ("applied_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("erased_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="CustomerToken",
            fields=[
                ("digest", models.TextField(primary_key=True, serialize=False)),
                ("email", models.TextField(default="")),
                (
                    "tools",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), null=True, size=None
                    ),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                ("receiver", models.TextField()),
                ("event", models.TextField()),
                ("previous_state", models.TextField(default="")),
                ("created_at", models.DateTimeField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("delivered", "Delivered"),
                            ("given_up", "Given up"),
                            ("dropped", "Dropped"),
                        ],
                        default="waiting",
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("give_up_at", models.DateTimeField()),
                ("attempts", models.IntegerField(default=0)),
                ("problem", models.TextField(default="")),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requested_by", models.TextField()),
                ("reference", models.TextField()),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("done_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("canonical", models.TextField()),
                ("at", models.DateTimeField()),
                ("type", models.TextField()),
                ("actor_kind", models.TextField()),
                ("actor", models.TextField()),
                ("agent", models.TextField(default="")),
                ("tool", models.TextField(default="")),
                ("action_id", models.TextField(default="")),
                ("target", models.TextField(default="")),
                ("customer", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("request", models.JSONField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("removed", "Removed"),
                        ],
                        default="queued",
                    ),
                ),
                ("attempt", models.IntegerField(default=0)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rows_done", models.BigIntegerField(default=0)),
                ("rows_total", models.BigIntegerField(null=True)),
                ("size", models.BigIntegerField(null=True)),
                ("message", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="ExportChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("connector", models.TextField()),
                ("tool", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("unapproved", "Nobody approved it here"),
                            ("missing", "Missing at the provider"),
                            ("differs", "Differs"),
                            ("repeated", "Done more than once"),
                        ]
                    ),
                ),
                ("subject", models.TextField()),
                ("target", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", models.TextField(default="")),
                ("happened_at", models.DateTimeField(null=True)),
                ("message", models.TextField()),
                ("found_at", models.DateTimeField()),
                ("resolved_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="LogCheck",
            fields=[
                (
                    "kind",
                    models.TextField(
                        choices=[("verify", "Verify"), ("copy", "Copy")],
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("passed", models.BooleanField()),
                ("message", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scope",
                    models.TextField(
                        choices=[("all", "All"), ("agent", "Agent"), ("tool", "Tool")]
                    ),
                ),
                ("name", models.TextField(default="")),
                ("reason", models.TextField()),
                ("started_by", models.TextField()),
                ("started_at", models.DateTimeField()),
                ("ended_by", models.TextField(default="")),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="PeriodicJob",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("next_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Receiver",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("lease", models.UUIDField(null=True)),
                ("busy_until", models.DateTimeField(null=True)),
                ("woken_at", models.DateTimeField(null=True)),
                ("delivered_at", models.DateTimeField(null=True)),
                ("failures_in_a_row", models.IntegerField(default=0)),
                ("window_ends_at", models.DateTimeField(null=True)),
                ("sent_in_window", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Reconciliation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("connector", models.TextField()),
                ("tool", models.TextField()),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField()),
                ("started_by", models.TextField()),
                ("finished_at", models.DateTimeField()),
                (
                    "result",
                    models.TextField(
                        choices=[
                            ("compared", "Compared"),
                            ("no_list", "No List"),
                            ("failed", "Failed"),
                        ]
                    ),
                ),
                ("problem", models.TextField(default="")),
                ("listed", models.IntegerField(default=0)),
                ("updated", models.IntegerField(default=0)),
                ("unexplained", models.IntegerField(default=0)),
                ("polled_to", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="RefusedCalls",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("minute", models.DateTimeField()),
                ("code", models.TextField()),
                ("agent", models.TextField()),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Remark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("rejection", "Rejection"),
                            ("question", "Question"),
                            ("answer", "Answer"),
                            ("approval", "Approval"),
                            ("amendment", "Amendment"),
                            ("settlement", "Settlement"),
                            ("note", "Note"),
                        ]
                    ),
                ),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Shown",
            fields=[
                ("mark", models.TextField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="SignInCounter",
            fields=[
                ("cache_key", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("action_id", models.TextField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="link",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("digest", models.TextField(unique=True)),
                ("code_digest", models.TextField(default="")),
                ("expires_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ActionPersonal",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="personal",
                        serialize=False,
                        to="approvals.action",
                    ),
                ),
                ("salt", models.TextField()),
                ("arguments", models.JSONField(default=dict)),
                ("recipient", models.TextField(default="")),
                ("case", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                (
                    "grants",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("per_customer", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="action",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="approvals.agent",
            ),
        ),
        migrations.CreateModel(
            name="AccessRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("before", models.JSONField()),
                ("after", models.JSONField()),
                ("resets_sign_in", models.BooleanField(default=False)),
                ("link_digest", models.TextField(default="")),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "asked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "new_owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.TextField(unique=True)),
                ("hint", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("last_seen_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="keys",
                        to="approvals.agent",
                    ),
                ),
                (
                    "issued_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.TextField()),
                ("confirmed", models.JSONField(default=list)),
                ("given_at", models.DateTimeField()),
                ("voided_at", models.DateTimeField(null=True)),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approvals",
                        to="approvals.action",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approvals",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("worker", models.TextField()),
                ("started_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("succeeded", "Succeeded"),
                            ("submitted", "Submitted"),
                            ("failed", "Failed"),
                            ("not_sent", "Not Sent"),
                            ("unknown", "Unknown"),
                        ],
                        default="",
                    ),
                ),
                ("message", models.TextField(default="")),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="approvals.action",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("log", models.SmallIntegerField()),
                ("size", models.BigIntegerField()),
                ("note", models.TextField()),
                ("peaks", models.BinaryField()),
                (
                    "signers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("log", "size"), name="one_root_a_size")
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="checkpoint",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="0a5541d603ac2ae9b474fc47371afeaac794a241",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_b9b3d",
                    table="approvals_checkpoint",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="checkpoint",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="1e42dbd6358ab0a3c2ba4e83a09a8deb65a1c93b",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_59621",
                    table="approvals_checkpoint",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="checkpoint",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="bb7dee120292ea4bd3eec773ff317e91d89daf3a",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_b7cd7",
                    table="approvals_checkpoint",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="config",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.configversion",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configversion",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="a10880b69b2676ff10a301d458bb64dc5bf5aa9d",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_6de35",
                    table="approvals_configversion",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configversion",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="7451cc3e3c28185001d474cb70b3e7194de25889",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_c0375",
                    table="approvals_configversion",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="configversion",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="b7790a3e833df8b2557ad5bd7c4bcf35f560b043",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_c6d9a",
                    table="approvals_configversion",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="customer",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="approvals.customer",
            ),
        ),
        migrations.AddField(
            model_name="customertoken",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tokens",
                to="approvals.customer",
            ),
        ),
        migrations.AddField(
            model_name="customertoken",
            name="key",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tokens",
                to="approvals.agentkey",
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="action",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.action",
            ),
        ),
        migrations.AddField(
            model_name="erasure",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="erasures",
                to="approvals.customer",
            ),
        ),
        migrations.CreateModel(
            name="EventPersonal",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="personal",
                        serialize=False,
                        to="approvals.event",
                    ),
                ),
                ("salt", models.TextField()),
                ("canonical", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Leaf",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="leaf",
                        serialize=False,
                        to="approvals.event",
                    ),
                ),
                ("log", models.SmallIntegerField()),
                ("index", models.BigIntegerField()),
                ("hashes", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Unsealed",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="unsealed",
                        serialize=False,
                        to="approvals.event",
                    ),
                ),
                ("stamp", models.BinaryField()),
            ],
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["at", "id"], name="event_by_time"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["type", "at", "id"], name="event_by_type"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["actor", "at", "id"], name="event_by_actor"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("agent", ""), _negated=True),
                fields=["agent", "at", "id"],
                name="event_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("tool", ""), _negated=True),
                fields=["tool", "at", "id"],
                name="event_by_tool",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("action_id", ""), _negated=True),
                fields=["action_id", "at", "id"],
                name="event_by_action_id",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("target", ""), _negated=True),
                fields=["target", "at", "id"],
                name="event_by_target",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("customer", ""), _negated=True),
                fields=["customer", "at", "id"],
                name="event_by_customer",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="835fa5389c6d7a6da96c471c3c5e253fbd11011c",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_6f19b",
                    table="approvals_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="81ee59a9ba93f7d7e80ea9a9fb360c940f776786",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_796b5",
                    table="approvals_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="1d0799d129aec2c69b162e9b6230f1e72a4bc8c3",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_fdb99",
                    table="approvals_event",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="export",
            name="requested_by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="exportchunk",
            name="export",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="chunks",
                to="approvals.export",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="action",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="findings",
                to="approvals.action",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="explanation",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.event",
            ),
        ),
        migrations.AddConstraint(
            model_name="heartbeat",
            constraint=models.UniqueConstraint(fields=("kind", "name"), name="one_heartbeat"),
        ),
        migrations.AddConstraint(
            model_name="pause",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("scope", "name"),
                name="one_pause_in_force",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="pause",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="ab3224a6f42890f180d5874123a3c9acab9e938f",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_5cbba",
                    table="approvals_pause",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="pause",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="bbb993a42efdc5d11d7b37cb4a364fc7af8213c7",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_96894",
                    table="approvals_pause",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="reconciliation",
            index=models.Index(fields=["connector", "tool", "id"], name="reconciliation_latest"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="reconciliation",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="466dd200ce0998532946c572b82a05cadd0236fe",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_54020",
                    table="approvals_reconciliation",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="reconciliation",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="b4492edaa47cbbf2befb31acf9b3cbc7fb187954",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_e5bb2",
                    table="approvals_reconciliation",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="reconciliation",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="3572011bf9ed31ba58d3c030e0fd42d0605415ad",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_a73a4",
                    table="approvals_reconciliation",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="refusedcalls",
            constraint=models.UniqueConstraint(
                fields=("minute", "code", "agent"), name="one_count_a_minute"
            ),
        ),
        migrations.AddField(
            model_name="remark",
            name="action",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="remarks",
                to="approvals.action",
            ),
        ),
        migrations.AddField(
            model_name="remark",
            name="author",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="username_in_any_case"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="actionpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="98edca720a09b8ab7bec926d684bee2cd8aab6e7",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_6b9dc",
                    table="approvals_actionpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="actionpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="erasure_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (coalesce(current_setting('secondkey.erasing', true), '') = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="efcf75a2a2c353eb4bee94d39cc53abe61db63a3",
                    operation="DELETE",
                    pgid="pgtrigger_erasure_only_dbe9e",
                    table="approvals_actionpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="actionpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="bd7a750e53a6df2b5baf462d9d2b0f011c3540ce",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_b53b0",
                    table="approvals_actionpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="accessrequest",
            index=models.Index(
                condition=models.Q(("closed_at", None)),
                fields=["expires_at"],
                name="request_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["person", "given_at"], name="approval_by_person"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["given_at"], name="approval_by_time"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("voided_at", None)),
                fields=("action", "person"),
                name="approves_once",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="45dd285aada9475a81b3f8e89ea634291c0552f2",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_15d1a",
                    table="approvals_approval",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="f57ea925f519c23c6b3355c46bcbfb9238b06a93",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_7ff12",
                    table="approvals_approval",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="only_voided",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."action_id" IS DISTINCT FROM (NEW."action_id") OR OLD."person_id" IS DISTINCT FROM (NEW."person_id") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."confirmed" IS DISTINCT FROM (NEW."confirmed") OR OLD."given_at" IS DISTINCT FROM (NEW."given_at"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="cb425fb16845894e9a180076844296821a1eb2eb",
                    operation="UPDATE",
                    pgid="pgtrigger_only_voided_0b629",
                    table="approvals_approval",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approval",
            trigger=pgtrigger.compiler.Trigger(
                name="stays_void",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."voided_at" IS NOT NULL)',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="1d9327a17091d50251de77e399606c4b62a7bab5",
                    operation="UPDATE",
                    pgid="pgtrigger_stays_void_fe314",
                    table="approvals_approval",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["started_at"], name="attempt_by_time"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("action", "number"), name="one_claim"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="136432092bc0c69d04a15faf1748176c7830cc1f",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_95a44",
                    table="approvals_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="691e7506443e4c66fdf847b434b1d00ad98281f0",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_9dd2b",
                    table="approvals_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="finished_is_final",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.finished_at IS NOT NULL AND coalesce(current_setting('secondkey.erasing', true), '') = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="3a79d36eff2d47abf8af1af1ad718e05f1248669",
                    operation="UPDATE",
                    pgid="pgtrigger_finished_is_final_f5b65",
                    table="approvals_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["created_at", "id"], name="action_by_time"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["state", "created_at", "id"], name="action_by_state"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["agent", "created_at", "id"], name="action_by_agent"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["customer", "created_at", "id"], name="action_by_customer"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["tool", "created_at", "id"], name="action_by_tool"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("queue", ""), _negated=True),
                fields=["queue", "created_at", "id"],
                name="action_by_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["amount", "created_at"], name="action_by_amount"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["target", "fingerprint"], name="action_by_target"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("alias", ""), _negated=True),
                fields=["alias"],
                name="action_by_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("reference", ""), _negated=True),
                fields=["reference"],
                name="action_by_reference",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)),
                fields=["finished_at", "id"],
                name="action_by_finish",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="action_due"
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("state__in", ["pending", "needs_info", "approved"])),
                fields=["expires_at"],
                name="action_expiring",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("escalate_at__isnull", False)),
                fields=["escalate_at"],
                name="action_escalating",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("attention", ""), _negated=True),
                fields=["created_at", "id"],
                name="action_attention",
            ),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("effect", "reversible"), ("approvals_needed__gte", 1), _connector="OR"
                ),
                name="irreversible_needs_a_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="amount_is_positive"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="ccb89dcc862f8d9c4dc2ee79a52f13eeab869dce",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_14355",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="69a4a929ffe1de082040793a8126285ccee20c01",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_9ff8e",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="action",
            trigger=pgtrigger.compiler.Trigger(
                name="payload_is_fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."scope" IS DISTINCT FROM (NEW."scope") OR OLD."key_digest" IS DISTINCT FROM (NEW."key_digest") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."owner_id" IS DISTINCT FROM (NEW."owner_id") OR OLD."staged_by_id" IS DISTINCT FROM (NEW."staged_by_id") OR OLD."config_id" IS DISTINCT FROM (NEW."config_id") OR OLD."tool" IS DISTINCT FROM (NEW."tool") OR OLD."effect" IS DISTINCT FROM (NEW."effect") OR OLD."connector" IS DISTINCT FROM (NEW."connector") OR OLD."target" IS DISTINCT FROM (NEW."target") OR OLD."public_arguments" IS DISTINCT FROM (NEW."public_arguments") OR OLD."pinned" IS DISTINCT FROM (NEW."pinned") OR OLD."digest" IS DISTINCT FROM (NEW."digest") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."exponent" IS DISTINCT FROM (NEW."exponent") OR OLD."title" IS DISTINCT FROM (NEW."title") OR OLD."fingerprint" IS DISTINCT FROM (NEW."fingerprint") OR OLD."amends_id" IS DISTINCT FROM (NEW."amends_id") OR OLD."undo_of_id" IS DISTINCT FROM (NEW."undo_of_id") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."alias" IS DISTINCT FROM (NEW."alias"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="fce9e58abd2e64978850696e271a1e29adfd89ae",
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
                name="lawful_moves",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    declare="DECLARE _is_valid_transition BOOLEAN;",
                    func='SELECT CONCAT(OLD."state", \':\', NEW."state") = ANY(\'{pending:approved,pending:cancelled,pending:expired,pending:needs_info,pending:rejected,pending:superseded,needs_info:cancelled,needs_info:expired,needs_info:pending,needs_info:rejected,needs_info:superseded,approved:cancelled,approved:executing,approved:expired,approved:pending,executing:approved,executing:failed,executing:submitted,executing:succeeded,executing:unknown,unknown:executing,unknown:failed,unknown:submitted,unknown:succeeded,submitted:failed,submitted:succeeded,succeeded:failed,succeeded:submitted,failed:submitted,failed:succeeded}\'::text[]) INTO _is_valid_transition; IF (_is_valid_transition IS FALSE AND OLD."state" IS DISTINCT FROM NEW."state") THEN RAISE EXCEPTION \'pgtrigger: Invalid transition of field "state" from "%" to "%" on table %\', OLD."state", NEW."state", TG_TABLE_NAME; ELSE RETURN NEW; END IF;',
                    hash="8a7e6d9f140e3f8fc72e03cacbe30648f063acf2",
                    operation="UPDATE",
                    pgid="pgtrigger_lawful_moves_a641f",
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
                    hash="4692bec7f32bd4ebfbbedf6229f3f0abc68e8467",
                    operation="UPDATE",
                    pgid="pgtrigger_runs_only_with_approvals_6c459",
                    table="approvals_action",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")),
                fields=["receiver", "due_at"],
                name="delivery_due",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")),
                fields=["receiver", "id"],
                name="delivery_in_order",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(
                    models.Q(("event", "test"), _negated=True),
                    models.Q(
                        ("state", "given_up"),
                        models.Q(("attempts__gte", 3), ("state", "waiting")),
                        _connector="OR",
                    ),
                ),
                fields=["id"],
                name="delivery_troubled",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("event", "test")),
                fields=["receiver", "id"],
                name="delivery_test",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)),
                fields=["finished_at"],
                name="delivery_by_finish",
            ),
        ),
        migrations.AddConstraint(
            model_name="erasure",
            constraint=models.UniqueConstraint(
                condition=models.Q(("done_at", None)),
                fields=("customer",),
                name="one_erasure_waiting",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="eventpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="5a18630282c65430ffb7ec10d6d3645a13d1d55a",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_3f917",
                    table="approvals_eventpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="eventpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="erasure_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (coalesce(current_setting('secondkey.erasing', true), '') = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="056f29b00f6b38b86f7b9fd94394a7eba12fe5e9",
                    operation="DELETE",
                    pgid="pgtrigger_erasure_only_2f064",
                    table="approvals_eventpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="eventpersonal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="78441b72b1d078eef054d8d1ea20b39e4dada671",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_efdc8",
                    table="approvals_eventpersonal",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="leaf",
            constraint=models.UniqueConstraint(fields=("log", "index"), name="one_event_a_place"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="leaf",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="00962f12e68bbfd64aff342b2b72f4060d16ce54",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_ddc8f",
                    table="approvals_leaf",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="leaf",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="320ee56efb5aadcae0132a90ee654d8daef0cbb1",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_8f057",
                    table="approvals_leaf",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="leaf",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="1d6acbf7d3571aab07d37532c8e60b0e9a724127",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_e05ba",
                    table="approvals_leaf",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="unsealed",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="238c6860789c4b02912b0939834244f99f1bd693",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_e0907",
                    table="approvals_unsealed",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="exportchunk",
            constraint=models.UniqueConstraint(fields=("export", "number"), name="one_chunk"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("explanation", None), ("resolved_at", None)),
                fields=["id"],
                name="finding_unexplained",
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at", None)),
                fields=("connector", "tool", "subject"),
                name="one_standing_finding",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="finding",
            trigger=pgtrigger.compiler.Trigger(
                name="no_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="1736ac3e0df9bea62ffc5838c52fb44822b6e0a7",
                    operation="DELETE",
                    pgid="pgtrigger_no_delete_8da5d",
                    table="approvals_finding",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="finding",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="b6f2676d7e6822130d74eb61ba72b01f7bd9907b",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_2816f",
                    table="approvals_finding",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="remark",
            trigger=pgtrigger.compiler.Trigger(
                name="no_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="8ff965c5897245958d464ac03a10f19039f4949e",
                    operation="UPDATE",
                    pgid="pgtrigger_no_update_306e8",
                    table="approvals_remark",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="remark",
            trigger=pgtrigger.compiler.Trigger(
                name="erasure_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (coalesce(current_setting('secondkey.erasing', true), '') = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="799abda280a2c81f2f8c10d3809bfc8480f7e084",
                    operation="DELETE",
                    pgid="pgtrigger_erasure_only_2dfd1",
                    table="approvals_remark",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="remark",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="9b9f0d87c6eba0778861b903f29f1632a80f5c73",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_1261a",
                    table="approvals_remark",
                    when="BEFORE",
                ),
            ),
        ),
    ]
