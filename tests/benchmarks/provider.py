"""A provider that answers at once, or after a set delay, and notes when each write arrived."""

import asyncio
import json
import sys
import time

import uvicorn

state = {"delay": 0.0, "arrivals": [], "arrived": asyncio.Event()}


def facts_of(target):
    facts = {"amount_paid": 100000, "currency": "USD", "disputed": False, "refunds": []}
    return {
        "target": target,
        "customer": f"cus_{target}",
        "facts": facts | {"destination": "Visa 4242"},
    }


async def answer(step, query, body):
    match step:
        case "check":
            return facts_of(json.loads(body)["arguments"]["transaction_id"])
        case "lookup":
            return {"status": "absent"}
        case "list":
            return {"items": [], "next_cursor": None}
        case "execute" | "hop":
            state["arrivals"].append(float(query or time.time()))
            state["arrived"].set()
            await asyncio.sleep(state["delay"])
            return {"status": "succeeded", "reference": f"rf_{time.time_ns()}"}
        case "delay":
            state["delay"] = float(query)
        case "arrivals":
            while len(state["arrivals"]) < int(query):
                state["arrived"].clear()
                await state["arrived"].wait()
            arrivals, state["arrivals"] = state["arrivals"], []
            return arrivals
    return {}


async def application(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    step = scope["path"].rpartition("/")[2]
    reply = json.dumps(await answer(step, scope["query_string"].decode(), body)).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


if __name__ == "__main__":
    uvicorn.run(
        application,
        port=int(sys.argv[1]),
        lifespan="off",
        log_level="error",
        timeout_keep_alive=600,
    )
