"""Who bears a refund on a Connect platform. The configuration decides, and staging pins it."""

from approvals.connectors.stripe.api import Api, Object

# Pinned under the names of Stripe's own parameters.
_FLAGS = ("reverse_transfer", "refund_application_fee")


def terms_for(api: Api, charge: Object) -> Object:
    """Nothing for an ordinary payment. Stripe refuses a flag that the charge gives no use for."""
    # The transfer and the fee are made a moment after the charge, so go by what it asks for.
    seller = (charge.get("transfer_data") or {}).get("destination")
    has_fee = bool(charge.get("application_fee") or charge.get("application_fee_amount"))
    returns_fee = has_fee and api.settings.refund_application_fee
    terms: Object = {}
    if api.connected_account:
        who = f"The seller, {api.connected_account}, from its own balance."
    elif seller and api.settings.reverse_transfer:
        who = f"The seller, {seller}: its transfer is reversed in proportion."
        terms["reverse_transfer"] = True
    elif seller:
        # Stripe returns the fee of a destination charge only along with the transfer.
        return {"borne_by": f"The platform. The seller, {seller}, keeps what it was paid."}
    elif charge.get("transfer_group"):
        return {"borne_by": "The platform. Separate transfers to sellers are not reversed."}
    else:
        return {}
    if returns_fee:
        who += " The platform returns its fee in proportion."
        terms["refund_application_fee"] = True
    elif has_fee:
        who += " The platform keeps its fee."
    return {"borne_by": who, **terms}


def refund_parameters(terms: Object) -> Object:
    return {flag: True for flag in _FLAGS if terms.get(flag)}
