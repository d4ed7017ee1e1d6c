"""What the log's entries look like to anyone who checks them. Needs no Django."""

from hashlib import sha256

FORMAT_VERSION = 1
SALT_LENGTH = 32

# The events that verification itself reads.
LOG_STARTED = "audit.log_started"
PARTS_ERASED = "audit.parts_erased"
KEY_ROTATED = "audit.key_rotated"


def personal_digest(salt: str, personal: bytes) -> str:
    return sha256(salt.encode() + personal).hexdigest()
