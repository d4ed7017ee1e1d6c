"""What the demo prints once it runs."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# So large that the printed line can be pasted thousands of times.
PRACTICE_ORDER = (1099, "wholesale stationery", "USD 25000.00")


class SignIn(NamedTuple):
    username: str
    role: str
    password: str


@dataclass(frozen=True)
class Welcome:
    url: str
    sign_ins: list[SignIn]
    agent_key: str
    per_customer_key: str
    upload_file: Path | None

    @property
    def curl(self) -> str:
        body = {
            "tool": "refund_payment",
            "arguments": {
                "transaction_id": f"txn_sample_{PRACTICE_ORDER[0]}",
                "amount": 250,
                "currency": "USD",
                "reason": "requested_by_customer",
            },
            "case": {
                "summary": "One notebook arrived torn.",
                "evidence": [{"label": "Ticket 881", "url": "https://help.example.com/881"}],
            },
        }
        return (
            f"curl {self.url}/api/v1/actions -H 'Authorization: Bearer {self.agent_key}'"
            ' -H "Idempotency-Key: demo-$(date +%s)-$RANDOM"'
            f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps(body))}"
        )

    def __str__(self) -> str:
        return "\n".join(
            [
                f"Sign in at {self.url}",
                "",
                f"  {'User':<12}{'Role':<12}Password",
                *(f"  {name:<12}{role:<12}{password}" for name, role, password in self.sign_ins),
                "",
                f"Agent key (support-bot):           {self.agent_key}",
                f"Key that mints customer tokens:    {self.per_customer_key}",
                *(
                    [f"A file for requester to upload:    {self.upload_file}"]
                    if self.upload_file
                    else []
                ),
                "",
                "Stage a refund, and watch it arrive in the queue:",
                "",
                f"  {self.curl}",
            ]
        )
