"""What `secondkey check --deploy` adds to Django's own checks."""

import os
from typing import Any

from django.core import checks

from console.stack.folder import SECRET_FILES


@checks.register(checks.Tags.security, deploy=True)
def nodes_share_their_keys(**_: Any) -> list[checks.CheckMessage]:
    if not os.environ.get("DATABASE_URL"):
        return []
    return [
        checks.Warning(
            f"The database is shared, but {name} is not set, so this machine uses one of its own.",
            hint="Set the same value on every machine.",
            id="secondkey.W001",
        )
        for name in (*SECRET_FILES, "REDIS_URL")
        if not os.environ.get(name)
    ]
