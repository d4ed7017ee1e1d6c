from tests.fakes.stripe.fake import StripeFake

__all__ = ["StripeFake"]
