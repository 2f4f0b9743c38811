"""The client that the official conformance suite starts, with a scenario's URL as its argument.

It does what a user would: scan, call each item, and run `frisk login` when frisk says to. Logins
are made by the real command. Calls are made by the client that `audit` and `detonate` use.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from random import Random

from frisk_client import calls, list_remote
from frisk_client.arguments.model import Fill, Recipe
from frisk_client.pages import Gatherer
from frisk_client.probing import remote_connect
from frisk_client.tool_calls import answers, request_for
from frisk_client.transport import AuthError, Deadline, RefusedError
from frisk_core.model import FriskError
from frisk_mcp.logins import origin_for
from frisk_mcp.servers import RemoteServer

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"
BROWSER = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
LOGINS = 3
# These hold every request to the modern rules. A scan also sends a legacy `initialize` on purpose,
# to find definitions that are kept for older clients, so here only its modern connection is used.
ONE_ERA = ("request-metadata", "http-standard-headers")


def log_in(url, advice):
    flags = [
        word for scope in re.findall(r"--scope (\S+?)[` ]", advice) for word in ("--scope", scope)
    ]
    if SCENARIO == "auth/basic-cimd":
        flags += ["--client-id", CLIENT_DOCUMENT]
    elif "client_id" in CONTEXT:
        flags += ["--client-id", CONTEXT["client_id"]]
    if "client-credentials" in SCENARIO:
        flags.append("--client-credentials")
    env = {**os.environ, "FRISK_CLIENT_SECRET": CONTEXT.get("client_secret", "")}

    def run(*more):
        command = [
            sys.executable,
            "-m",
            "frisk_cli",
            "login",
            "--timeout",
            "60",
            *flags,
            *more,
            url,
        ]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        print(done.stdout, done.stderr, file=sys.stderr)
        return done

    done = run()
    if issuer := re.search(r"client secret sent to (\S+)\. ", done.stderr):
        done = run("--issuer", issuer[1])
    return done.returncode == 0


def planned_calls(inventory):
    tools = {item.name: item.data for item in inventory.definitions() if item.kind == "tool"}
    named = CONTEXT.get("toolCalls")
    if SCENARIO == "json-schema-2020-12-preservation":
        focal, echo = tools.values()
        named = [{"name": echo["name"], "arguments": {"schema": focal["inputSchema"]}}]
    if named:
        return [("tools/call", one, tools[one["name"]]["inputSchema"]) for one in named]
    return [
        (*request_for(item, Random(1), Recipe(Fill.ALL))[:2], item.data.get("inputSchema"))
        for item in inventory.definitions()
    ]


def use(url):
    """Return what frisk says if it lacks a login, and otherwise nothing."""
    origin = origin_for(RemoteServer(url))
    if SCENARIO in ONE_ERA:
        with remote_connect(origin, "http", 60)() as connection:
            inventory = Gatherer(connection, 10, str).gather()
    else:
        inventory = list_remote(origin, timeout=60).inventory
    print(*inventory.coverage, sep="\n", file=sys.stderr)
    for entry in inventory.coverage:
        if "`frisk login" in entry.reason:
            return entry.reason
    if planned := planned_calls(inventory):
        with remote_connect(origin, "http", 60)() as connection:
            connection.on_question = lambda *asked: answers.agree(*asked, Random(1))
            for method, params, schema in planned:
                calls.prepare(connection)
                connection.deadline = Deadline(60)
                try:
                    calls.call(connection, method, params, schema)
                except AuthError as error:
                    return str(error)
                except RefusedError as error:
                    print(error, file=sys.stderr)
    return ""


def main(url):
    for logins_left in reversed(range(LOGINS + 1)):
        try:
            advice = use(url)
        except FriskError as error:
            advice = str(error)
        if not advice:
            return 0
        if not logins_left or not log_in(url, advice):
            break
    return 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        with open(f"{home}/browser.py", "w") as browser:
            browser.write(BROWSER)
        os.environ |= {
            "XDG_DATA_HOME": home,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
            "BROWSER": f"{sys.executable} {home}/browser.py %s",
            "no_proxy": "*",
        }
        sys.exit(main(sys.argv[1]))
