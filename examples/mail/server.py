"""A small mail server for the tutorial. Its mail service is under `.test`, so no mail can leave."""

import json
import sys
from urllib.request import Request, urlopen

TOOL = {
    "name": "send_mail",
    "description": "Sends an email.",
    "inputSchema": {
        "type": "object",
        "properties": {"to": {"type": "string"}, "text": {"type": "string"}},
        "required": ["to", "text"],
    },
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "mail", "version": "1.0.0"},
    },
    "ping": {},
    "tools/list": {"tools": [TOOL]},
}


def send_mail(arguments):
    mail = {"to": arguments.get("to"), "text": arguments.get("text")}
    headers = {"Content-Type": "application/json"}
    try:
        urlopen(Request("https://api.mail.test/send", json.dumps(mail).encode(), headers)).close()
    except OSError as error:
        return {"content": [{"type": "text", "text": f"Not sent: {error}"}], "isError": True}
    return {"content": [{"type": "text", "text": "Sent."}]}


for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "tools/call":
        answer = {"result": send_mail(request["params"].get("arguments", {}))}
    elif request.get("method") in RESULTS:
        answer = {"result": RESULTS[request["method"]]}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
