"""Secondkey as its users get it: built into a wheel, and installed away from the checkout."""

import subprocess
import sysconfig
import venv
from pathlib import Path

from tests.harness.isolation import CHECKOUT

UV = CHECKOUT / ".venv" / "uv" / "bin" / "uv"


def install(home: Path) -> Path:
    """Returns the `secondkey` command of a new virtual environment in `home`."""
    _uv("build", "--wheel", "--system-certs", "--out-dir", home / "dist", CHECKOUT)
    (wheel,) = (home / "dist").glob("*.whl")
    prefix = home / "venv"
    venv.create(prefix, symlinks=True)
    _uv("pip", "install", "--no-deps", "--python", prefix / "bin" / "python", wheel)
    # The libraries are borrowed, since compiling them again takes longer than the test. A borrowed
    # folder's own .pth files are not read, so the checkout stays out of sight.
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return prefix / "bin" / "secondkey"


def _uv(*arguments):
    subprocess.run([UV, "--quiet", *arguments], check=True)
