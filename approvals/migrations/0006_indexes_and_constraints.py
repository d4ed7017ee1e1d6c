import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0005_count_tallies"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="action",
            name="amount_is_positive",
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("requested_by__isnull", False)),
                fields=["requested_by", "created_at", "id"],
                name="action_by_requester",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("thread", ""), _negated=True),
                fields=["thread", "created_at", "id"],
                name="action_by_thread",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(
                    ("state__in", ["pending", "needs_info", "approved"]),
                    ("waits_for__isnull", False),
                ),
                fields=["waits_for"],
                name="action_following",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("batch__isnull", False)),
                fields=["batch", "state", "created_at"],
                name="action_by_batch",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("in_line", True), ("state", "approved")),
                fields=["batch", "created_at"],
                name="action_in_line",
            ),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(
                    ("batch_total", None),
                    ("state__in", ["pending", "needs_info", "approved"]),
                    ("with_batch", True),
                ),
                fields=["batch", "created_at"],
                name="action_awaiting_total",
            ),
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
        migrations.AddConstraint(
            model_name="action",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gte", 0)), name="amount_is_not_negative"
            ),
        ),
        migrations.AddIndex(
            model_name="actionpersonal",
            index=models.Index(fields=["idempotency_key"], name="action_by_key"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("on_behalf_of__isnull", False)),
                fields=["on_behalf_of", "given_at"],
                name="approval_by_cover",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                models.F("action"),
                django.db.models.functions.comparison.Coalesce("on_behalf_of", "person"),
                condition=models.Q(("voided_at", None)),
                name="counts_once",
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["created_at", "id"], name="batch_by_time"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("finished_at", None)), fields=["created_at"], name="batch_open"
            ),
        ),
        migrations.AddIndex(
            model_name="batchrow",
            index=models.Index(fields=["batch", "status", "number"], name="batch_row_by_status"),
        ),
        migrations.AddIndex(
            model_name="batchrow",
            index=models.Index(
                condition=models.Q(("action__isnull", False)),
                fields=["action"],
                name="batch_row_by_action",
            ),
        ),
        migrations.AddIndex(
            model_name="batchrow",
            index=models.Index(
                condition=models.Q(("item__isnull", False)),
                fields=["refusal_event"],
                name="batch_row_personal",
            ),
        ),
        migrations.AddConstraint(
            model_name="batchrow",
            constraint=models.UniqueConstraint(fields=("batch", "number"), name="one_row_a_place"),
        ),
        migrations.AddIndex(
            model_name="budgettotal",
            index=models.Index(fields=["key", "unit", "-used", "subject"], name="total_by_use"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["agent", "position", "id"], name="change_by_agent"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("scope", ""), _negated=True),
                fields=["agent", "scope", "position", "id"],
                name="change_by_scope",
            ),
        ),
        migrations.AddIndex(
            model_name="configproposal",
            index=models.Index(
                condition=models.Q(("outcome", "")), fields=["expires_at"], name="proposal_waiting"
            ),
        ),
        migrations.AddIndex(
            model_name="connection",
            index=models.Index(
                condition=models.Q(("ended_at", None)),
                fields=["expires_at"],
                name="connection_open",
            ),
        ),
        migrations.AddConstraint(
            model_name="cover",
            constraint=models.CheckConstraint(
                condition=models.Q(("deputy", models.F("absent")), _negated=True),
                name="cover_is_by_another",
            ),
        ),
        migrations.AddConstraint(
            model_name="cover",
            constraint=models.CheckConstraint(
                condition=models.Q(("ends_at__gt", models.F("starts_at"))), name="cover_lasts"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("batch__isnull", False)),
                fields=["batch"],
                name="delivery_batch",
            ),
        ),
        migrations.AddConstraint(
            model_name="legalhold",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("action__isnull", False), ("customer", "")),
                    models.Q(models.Q(("customer", ""), _negated=True), ("action", None)),
                    _connector="OR",
                ),
                name="holds_one_thing",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(fields=["target"], name="link_by_target"),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("alias", ""), _negated=True),
                fields=["alias"],
                name="link_by_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("payment", ""), _negated=True),
                fields=["payment"],
                name="link_by_payment",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("customer", ""), _negated=True),
                fields=["customer"],
                name="link_by_customer",
            ),
        ),
        migrations.AddConstraint(
            model_name="permit",
            constraint=models.UniqueConstraint(fields=("agent", "person"), name="one_permit"),
        ),
        migrations.AddIndex(
            model_name="transcript",
            index=models.Index(
                condition=models.Q(("scope", ""), _negated=True),
                fields=["scope"],
                name="transcript_by_scope",
            ),
        ),
        migrations.AddConstraint(
            model_name="transcript",
            constraint=models.UniqueConstraint(
                fields=("thread", "agent", "scope", "person"),
                name="one_transcript_a_thread",
                nulls_distinct=False,
            ),
        ),
    ]
