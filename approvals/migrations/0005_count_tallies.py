"""Count the history for Insights. Budgets' totals depend on the configuration, so the scheduler
makes those."""

from django.db import migrations

from approvals.rollups.counting import COUNT_EVERYTHING


class Migration(migrations.Migration):
    dependencies = [("approvals", "0004_link_earlier_events")]

    operations = [migrations.RunSQL([COUNT_EVERYTHING], migrations.RunSQL.noop)]
