"""An HTTP client that costs little, since it shares the cores with the server."""

import asyncio
import json
import re
import time


def message(method, path, key, body=None, idempotency_key="", headers=None):
    content = json.dumps(body).encode() if body else b""
    more = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
    return (
        f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:80\r\nAuthorization: Bearer {key}\r\n"
        f"Idempotency-Key: {idempotency_key}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(content)}\r\n{more}\r\n"
    ).encode() + content


async def exchange(reader, writer, request, expected):
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head, re.I)[1]))
    assert int(head[9:12]) == expected, body
    return body


def posts_per_second(install, port, path="/api/v1/actions", connections=16, seconds=3):
    async def post_until(deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        done = 0
        while time.monotonic() < deadline:
            key, body = install.request()
            await exchange(reader, writer, message("POST", path, install.key, body, key), 201)
            done += 1
        writer.close()
        return done

    async def load():
        start = time.monotonic()
        done = await asyncio.gather(*(post_until(start + seconds) for _ in range(connections)))
        return sum(done) / (time.monotonic() - start)

    return asyncio.run(load())
