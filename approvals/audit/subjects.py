"""Everything about one payment or one customer: for the explorer, exports and erasure alike."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import F, Q, QuerySet

from approvals.models import Action
from approvals.models.links import Link

# Their target is a user name, which an agent can also give as the id of a payment.
ABOUT_STAFF = (
    Q(type__startswith="signin.") | Q(type__startswith="person.") | Q(type__startswith="access.")
)
# Their customer may be a guest, who goes by the id of a payment.
ABOUT_ERASURE = (
    Q(type__startswith="customer.eras")
    | Q(type="audit.parts_erased")
    | Q(type__startswith="legal_hold.")
)


@dataclass(frozen=True)
class Subject:
    """A customer with all that is theirs, or a payment with its parts, whoever's it is."""

    ids: frozenset[str]
    customer: str = ""
    # Actions that count as its own although they are on another target.
    also: frozenset[str] = frozenset()

    @classmethod
    def of_payment(cls, id: str) -> "Subject":
        """Any other target works too."""
        return cls(frozenset(_with_parts({id})))

    @classmethod
    def of_customer(cls, id: str) -> "Subject":
        claims = Link.objects.filter(customer=id).values_list("target", "payment").distinct()
        ids = _with_parts({id, *(each for claim in claims for each in claim if each)})
        # What several customers have, such as an offer, says nothing about one of them.
        others = _links("target", ids).exclude(customer__in=["", id])
        return cls(frozenset(ids - set(others.values_list("target", flat=True))), id)

    def actions(self) -> Q:
        on_ids = among("target", self.ids)
        own = Q(customer=self.customer) | Q(on_ids, customer=None) if self.customer else on_ids
        return own | Q(id__in=sorted(self.also)) if self.also else own

    def events(self) -> Q:
        actions = set(Action.objects.filter(self.actions()).values_list("id", flat=True))
        linked = _links("target", self.ids | actions).exclude(event__target=F("target"))
        about = (
            among("target", self.ids)
            | among("action_id", actions)
            | Q(id__in=list(linked.exclude(event=None).values_list("event", flat=True)))
        )
        # A guest may have been erased by their payment's id before they became a customer.
        erasures = among("customer", self.ids) & ABOUT_ERASURE
        if self.customer:
            # What another customer asked about one of these ids is that other customer's.
            return Q(customer=self.customer) | (about & Q(customer="") & ~ABOUT_STAFF) | erasures
        return about | erasures


def payment_of(id: str) -> str:
    """The provider's own id for the payment that this id names or is part of. Else the id."""
    target = _links("alias", {id}).values_list("target", flat=True).first() or id
    wholes = _links("target", {target}).exclude(payment="")
    return wholes.values_list("payment", flat=True).first() or target


def customers_of(id: str) -> list[str]:
    """Whose a payment or other target is, by the provider's word. None for a guest's."""
    owned = _links("target", _with_parts({payment_of(id)})).exclude(customer="")
    return list(owned.order_by("customer").values_list("customer", flat=True).distinct())


def among(column: str, values: Collection[str]) -> Q:
    # PostgreSQL does not see by itself that a long list fits an index that leaves out "".
    return Q(**{f"{column}__in": sorted(values)}) & ~Q(**{column: ""})


def _with_parts(ids: set[str]) -> set[str]:
    """These ids and those of their parts, each by all its names."""
    ids = ids | set(_links("alias", ids).values_list("target", flat=True).distinct())
    ids |= set(_links("payment", ids).values_list("target", flat=True).distinct())
    aliases = _links("target", ids).exclude(alias="")
    return ids | set(aliases.values_list("alias", flat=True).distinct())


def _links(column: str, values: Collection[str]) -> QuerySet[Link]:
    return Link.objects.filter(among(column, values))
