"""Features in use together. Each has its own tests elsewhere."""

from tests.approvals.lifecycle.editing import shop  # noqa: F401
from tests.approvals.manual.conftest import bank  # noqa: F401
