"""Outside programs that tests drive. `make test` runs this module to install what is missing."""

import os
import platform
import shutil
import subprocess
import sys

from console.stack import binaries

HEADLESS_SHELL = "chromium-headless-shell"


def nginx():
    return binaries.installed("nginx", ["nginx"]) / "bin" / "nginx"


def openssl():
    return binaries.program("openssl")


def compose():
    return binaries.installed("compose", ["docker-compose"]) / "bin" / "docker-compose"


def apt_install(package):
    """Try Debian's package, which takes root."""
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return False
    print(f"Installing {package}...", flush=True)
    options = {
        "env": {**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
        "stdout": subprocess.DEVNULL,
    }
    subprocess.run(["apt-get", "update"], **options)
    install = ["apt-get", "install", "--yes", "--no-install-recommends", package]
    return subprocess.run(install, **options).returncode == 0


def chromium():
    """The machine's own, or None for Playwright's. The shell takes a third less processor time."""
    names = (HEADLESS_SHELL, "chromium", "chromium-browser")
    return next(filter(None, map(shutil.which, names)), None)


def install_chromium():
    # Ubuntu's package is only a pointer to a snap.
    if is_debian() and not shutil.which(HEADLESS_SHELL):
        apt_install(HEADLESS_SHELL)
    if chromium():
        return
    libraries = ["--with-deps"] if os.geteuid() == 0 else []
    subprocess.run(
        [sys.executable, "-m", "playwright", "install", *libraries, "chromium"], check=True
    )


def is_debian():
    return sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian"


if __name__ == "__main__":
    binaries.program("postgres")
    nginx()
    compose()
    install_chromium()
