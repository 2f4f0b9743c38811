"""The servers of tests/fixtures, opened to browsers. Each prints its loopback URL first.

python cors_server.py POLICY [MODE ...]     the awkward server, under one of POLICIES
python cors_server.py sdk [POLICY]          the honest server on the official SDK

These modes are added:
    keep-open     leaves a stream open after its reply
    execution     the tool `add` has that field in the legacy era only
    page-2=CODE   answers a request for a second page with this HTTP status
    skills        declares the skills extension, to a client that declares it too
"""

import runpy
import socket
import sys
import time
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
SKILLS = "io.modelcontextprotocol/skills"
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

    if "execution" in modes:
        list_tools = awkward["Session"].list_tools

        def with_execution(session, cursor):
            legacy = {} if session.modern else {"execution": {"taskSupport": "forbidden"}}
            return {"tools": [legacy | tool for tool in list_tools(session, cursor)["tools"]]}

        awkward["Session"].list_tools = with_execution

    if "skills" in modes:
        greeting = awkward["Session"].greeting

        def with_skills(session):
            said = greeting(session)
            if SKILLS in session.client_capabilities.get("extensions", {}):
                said["capabilities"]["extensions"] = {SKILLS: {}}
            return said

        awkward["Session"].greeting = with_skills

    class Handler(awkward["StreamableHandler"]):
        def reply(self, session, headers):
            if "page-2" in awkward["MODES"] and "cursor" in self.message["params"]:
                self.respond(int(awkward["MODES"]["page-2"]))
            else:
                super().reply(session, headers)

        def end_headers(self):
            for name, value in POLICIES[policy].items():
                self.send_header(name, value)
            super().end_headers()

        def attach_stream(self, session, write):
            super().attach_stream(session, write)
            if "keep-open" in modes:
                end = session.end
                session.end = lambda: (end(), time.sleep(60))

        def do_OPTIONS(self):
            self.respond(204)

    server = awkward["ThreadingHTTPServer"](("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()


def serve_sdk(policy="open"):
    import uvicorn
    from starlette.middleware.cors import CORSMiddleware

    server = runpy.run_path(str(FIXTURES / "sdk_server.py"))["build"]()
    app = CORSMiddleware(
        server.streamable_http_app(),
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=POLICIES[policy]["Access-Control-Allow-Headers"].split(", "),
        expose_headers=[POLICIES[policy]["Access-Control-Expose-Headers"]],
    )
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    if sys.argv[1] == "sdk":
        serve_sdk(*sys.argv[2:])
    else:
        serve_awkward(sys.argv[1], sys.argv[2:])
