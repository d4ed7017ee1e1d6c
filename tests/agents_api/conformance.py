"""The MCP conformance suite, installed on first use, and the proxy that signs its calls in."""

import asyncio
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import rattler

from console.stack.locks import locked

VERSION = "0.2.0-alpha.12"  # the first line of releases with scenarios for 2026-07-28
RESULT_FOLDER = re.compile(r"server-(?P<scenario>.+)-\d{4}-\d\d-\d\dT[\d-]+Z")


def installed():
    """The folder with Node and the suite."""
    cache = Path(os.environ.get("SECONDKEY_CACHE_DIR") or platformdirs.user_cache_dir("secondkey"))
    prefix = cache / f"mcp-conformance-{VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache / "mcp-conformance.lock"):
        if not (prefix / "complete").exists():
            asyncio.run(_install_node(prefix))
            package = f"@modelcontextprotocol/conformance@{VERSION}"
            done = _run(
                prefix, "npm", "install", "-g", "--ignore-scripts", "--prefix", prefix, package
            )
            assert done.returncode == 0, done.stderr
            (prefix / "complete").touch()
    return prefix


async def _install_node(prefix):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["nodejs >=22"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


def _run(prefix, program, *arguments):
    path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    command = [prefix / "bin" / program, *arguments]
    return subprocess.run(command, env={**os.environ, "PATH": path}, capture_output=True, text=True)


def checks(url, revision, folder):
    """What the suite found in every scenario of that revision: {scenario: [check]}."""
    options = ("--suite", "all", "--spec-version", revision, "--timeout", "90000")
    done = _run(installed(), "conformance", "server", "--url", url, "-o", folder, *options)
    found = {
        RESULT_FOLDER.fullmatch(path.parent.name)["scenario"]: json.loads(path.read_text())
        for path in folder.glob("*/checks.json")
    }
    assert found, done.stdout + done.stderr
    return found


@contextmanager
def signing_proxy(url, key):
    """The suite cannot send a key. Everything else, the Host header included, passes unchanged."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = HTTPConnection(urlsplit(url).netloc, timeout=60)
            upstream.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in [*self.headers.items(), ("Authorization", f"Bearer {key}")]:
                upstream.putheader(name, value)
            upstream.endheaders(body)
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            upstream.close()

        do_GET = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
