"""An MCP server over stdio that, like most, settles on its tools when it starts."""

import json
import sys
from pathlib import Path

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "static", "version": "1"},
    },
    "tools/list": {"tools": json.loads(Path(sys.argv[1]).read_text())},
}

for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = RESULTS.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
