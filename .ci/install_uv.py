"""Installs the uv that uv.lock names into a folder. Needs no pip, which some systems leave out."""

import hashlib
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from urllib.request import urlopen

lock = tomllib.loads(Path("uv.lock").read_text(encoding="utf-8"))
packages = {package["name"]: package for package in lock["package"]}
[pip], uv = packages["pip"]["wheels"], packages["uv"]

print("Installing uv, the package installer...", flush=True)
with tempfile.TemporaryDirectory() as scratch, urlopen(pip["url"], timeout=180) as download:
    content = download.read()
    if f"sha256:{hashlib.sha256(content).hexdigest()}" != pip["hash"]:
        sys.exit(f"{pip['url']} does not match its hash in uv.lock.")
    wheel, requirement = Path(scratch, "pip.whl"), Path(scratch, "uv.txt")
    wheel.write_bytes(content)
    hashes = " ".join(f"--hash={each['hash']}" for each in uv["wheels"])
    requirement.write_text(f"uv=={uv['version']} {hashes}")
    install = [sys.executable, wheel / "pip", "install", "--quiet", "--disable-pip-version-check"]
    options = ["--root-user-action=ignore", "--target", sys.argv[1], "--requirement", requirement]
    sys.exit(subprocess.run([*install, *options]).returncode)
