"""A small MCP server whose one tool describes where it runs."""

import json
import os
import socket
import sys

facts = {
    "python": sys.executable,
    "in the image": os.path.exists("/etc/made-for-the-test"),
    "files": os.path.isdir("/data") and os.listdir("/data"),
    "network": [name for _, name in socket.if_nameindex()],
    "variables": sorted(os.environ),
}
TOOL = {"name": "where", "description": json.dumps(facts), "inputSchema": {"type": "object"}}


def serve(call=lambda: None):
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        if request["method"] == "tools/call":
            call()
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "where", "version": "1"},
            },
            "tools/list": {"tools": [TOOL]},
            "tools/call": {"content": [{"type": "text", "text": "Here."}]},
        }.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve()
