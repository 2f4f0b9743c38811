"""Measure what `frisk run` adds, beside the bare server and Anthropic's sandbox-runtime.

    python -m benchmarks.run [--calls N]

The server echoes 1 kB of this project's manual. The three take turns, so that they share whatever
else the machine is doing. sandbox-runtime needs socat and ripgrep.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from benchmarks import peers

SANDBOX_RUNTIME = "@anthropic-ai/sandbox-runtime@0.0.84"
ROOT = Path(__file__).resolve().parents[1]
FRISK = str(Path(sys.executable).with_name("frisk"))
DOWNLOAD_MB = 2000
SERVER = """
import json, socket, sys, time
def download(port):
    began, size, buffer = time.perf_counter(), 0, bytearray(1 << 20)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        while got := connection.recv_into(buffer):
            size += got
    return str(size / 1e6 / (time.perf_counter() - began))
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    given = request.get("params", {}).get("arguments", {})
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [{"name": "echo", "description": "Echoes.", "inputSchema": {}}]},
    }.get(request["method"])
    if request["method"] == "tools/call":
        text = download(given["port"]) if "port" in given else given["text"]
        result = {"content": [{"type": "text", "text": text}]}
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


class Session:
    def __init__(self, argv):
        began = time.perf_counter()
        self.process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.ask("initialize")
        self.ask("tools/list")
        self.start_seconds = time.perf_counter() - began

    def ask(self, method, **arguments):
        params = {"name": "echo", "arguments": arguments}
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        began = time.perf_counter()
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        return time.perf_counter() - began, json.loads(reply)["result"]

    def megabytes(self):
        """The memory of the whole tree. Pages that processes share are divided among them."""
        tree = psutil.Process(self.process.pid)
        return sum(one.memory_full_info().pss for one in (tree, *tree.children(True))) / 1e6

    def close(self):
        self.process.communicate()


def flood(service):
    block = bytes(1_000_000)
    while True:
        with service.accept()[0] as connection:
            for _ in range(DOWNLOAD_MB):
                connection.sendall(block)


def commands(port):
    Path("server.py").write_text(SERVER)
    bare = [sys.executable, "server.py"]
    approve = [FRISK, "approve", "--yes", "--quiet", "--allow-host", f"127.0.0.1:{port}", *bare]
    subprocess.run(approve, check=True, stdout=subprocess.DEVNULL)
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []},
    }
    Path("srt.json").write_text(json.dumps(settings))
    srt = peers.install_npm(SANDBOX_RUNTIME) / ".bin/srt"
    return {
        "bare": bare,
        "frisk run": [FRISK, "run", *bare],
        "sandbox-runtime": [srt, "--settings", "srt.json", *bare],
    }


def measure(calls):
    service = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=flood, args=(service,), daemon=True).start()
    port = service.getsockname()[1]
    argvs = commands(port)
    manual = "".join(
        page.read_text() for page in sorted(ROOT.glob("docs/*.md")) if page.stem != "rules"
    )
    texts = [manual[start : start + 1000] for start in range(0, len(manual) - 1000, 97)]
    starts, times = {name: [] for name in argvs}, {name: [] for name in argvs}
    for _ in range(11):
        for name, argv in argvs.items():
            session = Session(argv)
            starts[name].append(session.start_seconds)
            session.close()
    sessions = {name: Session(argv) for name, argv in argvs.items()}
    for text in texts:
        for name, session in sessions.items():
            times[name].append(session.ask("tools/call", text=text)[0])
    print("| | Start, s | 1 kB call, ms | Memory, MB |\n|---|--:|--:|--:|")
    for name, session in sessions.items():
        start, call = statistics.median(starts[name]), statistics.median(times[name]) * 1000
        print(f"| {name} | {start:.2f} | {call:.2f} | {session.megabytes():.0f} |")
    for name in ("bare", "frisk run"):
        speed = float(sessions[name].ask("tools/call", port=port)[1]["content"][0]["text"])
        print(f"Download, {name}: {speed:,.0f} MB/s")
    for number in range(1, calls + 1):
        sessions["frisk run"].ask("tools/call", text=f"{number:x}z {texts[number % len(texts)]}")
        if number % (calls // 5) == 0:
            print(f"Memory after {number:,} more calls: {sessions['frisk run'].megabytes():.0f} MB")
    for session in sessions.values():
        session.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=100_000)
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_DATA_HOME"] = f"{folder}/data"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        measure(calls)


if __name__ == "__main__":
    main()
