from django.contrib.auth.models import AbstractUser
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower

from approvals.values.actors import Actor


class Role(models.TextChoices):
    ANALYST = "analyst"
    SENIOR = "senior"
    COMPLIANCE = "compliance"
    ADMIN = "admin"


DECIDING_ROLES = (Role.ANALYST, Role.SENIOR)


class User(AbstractUser):
    roles = ArrayField(models.TextField(choices=Role.choices), default=list, blank=True)
    # {"per_action": {"USD": 50000}, "per_day": {...}} in minor units. A kind that is set here
    # replaces the limit of the person's roles.
    limits = models.JSONField(default=dict, blank=True)
    # As `values.teams.team_list` gives them.
    teams = ArrayField(models.TextField(), default=list, db_default=[], blank=True)
    # No cover that names them as deputy ends later. It spares everyone else the look-up.
    deputy_until = models.DateTimeField(null=True, blank=True)
    # An IANA name. Empty follows the browser.
    time_zone = models.TextField(default="", blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_in_any_case")]

    @property
    def actor(self) -> Actor:
        return Actor("person", self.username)

    @property
    def decides(self) -> bool:
        return self.has_role(*DECIDING_ROLES)

    def has_role(self, *roles: str) -> bool:
        return self.is_active and any(role in self.roles for role in roles)
