"""Rotating the signing key, wherever this install keeps it."""

import typer

from approvals.audit import logs
from approvals.audit.notes import SigningKey
from approvals.values.actors import SHELL
from console.site import environment
from console.stack.folder import SECRET_FILES, DataFolder, new_secret

VARIABLE = "SECONDKEY_SIGNING_KEY"


def rotate() -> None:
    seed = new_secret(VARIABLE)
    key = SigningKey(seed)
    # Both keys sign from here on, so being stopped after any step leaves a log that works.
    logs.add_key(key, by=SHELL)
    if environment.text(VARIABLE):
        typer.echo(seed)
        typer.echo(
            f"That is the new secret key, shown once. Set {VARIABLE} to it on every machine and "
            "restart them, in any order. Then run `secondkey audit retire-key`. "
            f"Until then both keys sign.\nThe new public key, for auditors: {key.public}",
            err=True,
        )
        return
    DataFolder.from_environment().write(SECRET_FILES[VARIABLE], seed)
    logs.retire_keys(by=SHELL, keep=key)
    typer.echo(key.public)
    typer.echo("That is the new public key, for auditors. Nothing needs a restart.", err=True)
