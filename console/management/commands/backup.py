from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from console.management.base import CommandWithoutPages
from console.stack.backups import back_up
from console.stack.folder import SECRET_FILES


class Command(CommandWithoutPages):
    help = "Write a consistent copy of the database to a file, while Secondkey runs or not."

    def handle(
        self,
        file: Annotated[Path, Argument(dir_okay=False, help="Such as secondkey-backup.zip.")],
        keys: Annotated[bool, Option(help="Include the keys that lie in the data folder.")] = True,
    ) -> None:
        manifest = back_up(file, with_keys=keys)
        self.stdout.write(f"Wrote {file}. It holds personal data: guard it like the server.")
        for name in SECRET_FILES:
            held = "is in the file" if name in manifest.keys else "is not in it; a restore needs it"
            self.stdout.write(f"{name} {held}.")
