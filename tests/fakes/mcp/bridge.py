"""The fake as a stdio server: each line goes to the fake at argv[1], and its answer comes back.

So every copy shares the test's tools and ledger. It needs only the standard library.
"""

import json
import os
import signal
import socket
import sys
import threading

writing = threading.Lock()


def post(path, body):
    host, port = sys.argv[1].split(":")
    with socket.create_connection((host, int(port))) as connection:
        head = f"POST {path} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return connection.makefile("rb").read().partition(b"\r\n\r\n")


def relay(line):
    try:
        head, _, body = post("/stdio", line)
    except OSError:
        head = body = b""
    if not head:
        print("the fake dropped the call", file=sys.stderr, flush=True)
        os._exit(3)
    if body:
        with writing:
            sys.stdout.buffer.write(body + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    about = {"pid": os.getpid(), "folder": os.getcwd(), "environment": dict(os.environ)}
    post("/started", json.dumps(about).encode())
    if "--stubborn" in sys.argv:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for line in sys.stdin.buffer:
        threading.Thread(target=relay, args=[line], daemon=True).start()
    if "--stubborn" in sys.argv:
        threading.Event().wait(120)
