from tests.console.review.conftest import analyst, senior

__all__ = ["analyst", "senior"]
