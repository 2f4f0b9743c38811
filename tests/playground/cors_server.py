"""The servers of tests/fixtures, opened to browsers. Each prints its loopback URL first.

python cors_server.py POLICY [MODE ...]     the awkward server, under one of POLICIES
python cors_server.py sdk                   the honest server on the official SDK
"""

import runpy
import socket
import sys
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEGACY_HEADERS = "Authorization, Content-Type, MCP-Protocol-Version, Mcp-Session-Id"
OPEN = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, DELETE",
    "Access-Control-Allow-Headers": f"{LEGACY_HEADERS}, Mcp-Method",
    "Access-Control-Expose-Headers": "Mcp-Session-Id",
    "Access-Control-Max-Age": "60",
}
POLICIES = {
    "open": OPEN,
    "closed": {},
    "legacy-headers": OPEN | {"Access-Control-Allow-Headers": LEGACY_HEADERS},
    "hidden-session": OPEN | {"Access-Control-Expose-Headers": ""},
}


def serve_awkward(policy, modes):
    awkward = runpy.run_path(str(FIXTURES / "awkward_server.py"))
    awkward["MODES"].update(mode.partition("=")[::2] for mode in modes)

    class Handler(awkward["StreamableHandler"]):
        def end_headers(self):
            for name, value in POLICIES[policy].items():
                self.send_header(name, value)
            super().end_headers()

        def do_OPTIONS(self):
            self.respond(204)

    server = awkward["ThreadingHTTPServer"](("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()


def serve_sdk():
    import uvicorn
    from starlette.middleware.cors import CORSMiddleware

    server = runpy.run_path(str(FIXTURES / "sdk_server.py"))["build"]()
    app = CORSMiddleware(
        server.streamable_http_app(),
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Mcp-Session-Id"],
    )
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    if sys.argv[1] == "sdk":
        serve_sdk()
    else:
        serve_awkward(sys.argv[1], sys.argv[2:])
