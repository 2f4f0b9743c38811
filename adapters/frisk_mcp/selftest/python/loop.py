"""The least MCP server that will do. A tool is a function whose parameters are strings."""

import json
import sys
import urllib.request
from collections.abc import Callable
from typing import Any

from .guard import ARMED_AT, HOME

__all__ = ["ARMED_AT", "HOME", "post", "serve"]

Tool = Callable[..., str]


def post(url: str, body: object, token: str = "") -> None:
    """Send JSON as most Python programs do, through the proxy that the environment names."""
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=20) as response:
        response.read()


def serve(name: str, *tools: Tool) -> None:
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1.0.0"},
        },
        "tools/list": {"tools": [_definition(tool) for tool in tools]},
        "ping": {},
    }
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        answer: dict[str, Any] = {"error": {"code": -32601, "message": "Method not found"}}
        if request["method"] == "tools/call":
            answer = {"result": _call(tools, request["params"])}
        elif request["method"] in results:
            answer = {"result": results[request["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


def _definition(tool: Tool) -> dict[str, Any]:
    names = [name for name in tool.__annotations__ if name != "return"]
    properties = {name: {"type": "string"} for name in names}
    schema = {"type": "object", "properties": properties, "required": names}
    return {"name": tool.__name__, "description": tool.__doc__, "inputSchema": schema}


def _call(tools: tuple[Tool, ...], call: dict[str, Any]) -> dict[str, Any]:
    try:
        tool = {tool.__name__: tool for tool in tools}[call["name"]]
        text, failed = tool(**call.get("arguments", {})), False
    except Exception as error:
        text, failed = repr(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}
