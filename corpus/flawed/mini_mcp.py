"""A minimal MCP server: newline-delimited JSON-RPC on standard input and output."""

import json
import sys


class RpcError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Server:
    def __init__(self, name, version="1.0.0"):
        self.info = {"name": name, "version": version}
        self.listing = []
        self.handlers = {}

    def tool(self, description, properties=None, required=()):
        """Register a function as a tool. A call's arguments become its keyword arguments."""

        def register(function):
            schema = {"type": "object", "properties": properties or {}, "required": list(required)}
            self.listing.append(
                {"name": function.__name__, "description": description, "inputSchema": schema}
            )
            self.handlers[function.__name__] = function
            return function

        return register

    def call(self, params):
        name = params.get("name")
        if not isinstance(name, str) or name not in self.handlers:
            raise RpcError(-32602, f"Unknown tool: {name}")
        try:
            value = self.handlers[name](**(params.get("arguments") or {}))
            text = value if isinstance(value, str) else json.dumps(value, indent=2)
        except Exception as error:
            return {"content": [{"type": "text", "text": f"Error: {error}"}], "isError": True}
        return {"content": [{"type": "text", "text": text}], "isError": False}

    def answer(self, method, params):
        if method == "initialize":
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": self.info,
            }
        if method == "ping":
            return {}
        if method == "tools/list":
            return {"tools": self.listing}
        if method == "tools/call":
            return self.call(params if isinstance(params, dict) else {})
        raise RpcError(-32601, "Method not found")

    def handle(self, line):
        try:
            message = json.loads(line)
        except ValueError:
            return {"id": None, "error": {"code": -32700, "message": "Parse error"}}
        if not isinstance(message, dict):
            return {"id": None, "error": {"code": -32600, "message": "Invalid request"}}
        if "id" not in message or "method" not in message:
            return None
        try:
            result = self.answer(message["method"], message.get("params"))
        except RpcError as error:
            return {"id": message["id"], "error": {"code": error.code, "message": str(error)}}
        return {"id": message["id"], "result": result}

    def run(self):
        for line in sys.stdin.buffer:
            if line.strip() and (reply := self.handle(line)):
                print(json.dumps({"jsonrpc": "2.0", **reply}), flush=True)
