"""A check is a rule with `warn`. One that does not pass is also a warning, and is heeded as one."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from approvals.values.redaction import redact_text

# {name, result, message?, cause?}. `message` is the rule's sentence, on one that failed. `cause`
# says why one was not checkable. It can quote a value, so it is the only personal part.
Check = dict[str, str]

MAX_CAUSE_LENGTH = 200


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_CHECKABLE = "not_checkable"


WARNING_CODES = {Result.FAILED.value: "check_failed", Result.NOT_CHECKABLE.value: "not_checkable"}


def passed(name: str) -> Check:
    return {"name": name, "result": Result.PASSED.value}


def failed(name: str, message: str) -> Check:
    return {"name": name, "result": Result.FAILED.value, "message": message}


def not_checkable(name: str, error: str) -> Check:
    cause = re.sub(r'^Key not found in map : "?(.*?)"?$', r"there is no “\1” to read", error)
    cause = redact_text(cause)[:MAX_CAUSE_LENGTH]
    return {"name": name, "result": Result.NOT_CHECKABLE.value, "cause": cause}


def flagged(checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if check["result"] != Result.PASSED]


def newly_flagged(checks: Iterable[Check], known: Iterable[Check]) -> list[Check]:
    told = {(check["name"], check["result"]) for check in known}
    return [check for check in flagged(checks) if (check["name"], check["result"]) not in told]


def as_warnings(checks: Iterable[Check]) -> list[dict[str, Any]]:
    """Without causes, since agents read warnings and a cause can quote a fact that they may not."""
    return [
        {
            "code": WARNING_CODES[check["result"]],
            "check": check["name"],
            "message": check.get("message") or f"“{check['name']}” could not be checked.",
        }
        for check in flagged(checks)
    ]


def impersonal(checks: Iterable[Check]) -> list[Check]:
    return [{key: text for key, text in check.items() if key != "cause"} for check in checks]


def checks_detail(checks: list[Check]) -> dict[str, Any]:
    """For the permanent part of an event."""
    return {"checks": impersonal(checks)} if checks else {}


def checks_personal(checks: list[Check]) -> dict[str, Any]:
    """For the erasable part of an event."""
    causes = {check["name"]: check["cause"] for check in checks if "cause" in check}
    return {"check_causes": causes} if causes else {}
