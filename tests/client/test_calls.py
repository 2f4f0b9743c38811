"""Calls in the modern era: input that a server asks for, and arguments repeated in headers."""

import json
from random import Random

import pytest

from frisk_client import list_remote
from frisk_client.fuzzing import fuzz
from frisk_client.origin import Origin
from frisk_client.probing import PROTOCOL_ERROR, RESULT, ask, remote_connect, stdio_connect
from frisk_client.tool_calls.answers import agree
from tests.client.support import AWKWARD, SDK, Spawner, serving

ADD = {"name": "add", "arguments": {}}
FORM = {"type": "object", "properties": {"sure": {"type": "boolean", "default": False}}}
QUESTIONS = {
    "elicitation/create": {"message": "Go on?", "requestedSchema": FORM},
    "sampling/createMessage": {"messages": [], "maxTokens": 10},
}


@pytest.fixture(scope="module")
def routed():
    with serving(*SDK, "--http", "--routed") as base:
        yield f"{base}/json/mcp"


def asking(requests):
    return stdio_connect(Spawner(*AWKWARD, "modern-only", f"asks={json.dumps(requests)}"), 60)()


def test_a_marked_argument_is_repeated_in_a_header(routed):
    inventory = list_remote(Origin(routed, {}), timeout=60).inventory
    connect = remote_connect(Origin(routed, {}), "http", 60)
    seen = fuzz(connect, inventory, only=["locate"], call_timeout=60).observations
    valid = [s.detail for s in seen if s.data.get("kind") == "valid"]
    assert set(valid) == {"accepted"}
    with connect() as connection:
        params = {"name": "locate", "arguments": {"region": "Zürich "}}
        assert ask(connection, "tools/call", params, 60).code == -32020
        reply = ask(connection, "tools/call", params, 60, inventory.tools[1]["inputSchema"])
    assert reply.result["content"][0]["text"] == "Zürich "


def test_a_tool_that_clients_drop_for_its_header_is_not_called(routed):
    schema = {"properties": {"a": {"type": "integer", "x-mcp-header": "two words"}}}
    params = {"name": "add", "arguments": {"a": 1, "b": 2}}
    with remote_connect(Origin(routed, {}), "http", 60)() as connection:
        assert ask(connection, "tools/call", params, 60).outcome == RESULT
        assert ask(connection, "tools/call", params, 60, schema).outcome == PROTOCOL_ERROR


@pytest.mark.parametrize("method", QUESTIONS)
def test_a_server_that_never_stops_asking_is_left(method, capfd):
    heard = []

    def on_question(method, params):
        heard.append(method)
        return agree(method, params, Random(0))

    with asking({"q": {"method": method, "params": QUESTIONS[method]}}) as connection:
        connection.on_question = on_question
        reply = ask(connection, "tools/call", ADD, 60)
    assert (reply.result["resultType"], heard) == ("input_required", [method] * 10)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("requests", [{"q": {"method": "\x1b[2J"}}, ["q"], {"q": None}])
def test_a_request_for_input_that_the_sdk_rejects_is_kept_as_sent(requests, capfd):
    with asking(requests) as connection:
        assert ask(connection, "tools/call", ADD, 60).result["inputRequests"] == requests
    assert capfd.readouterr() == ("", "")


def test_a_form_is_confirmed_and_keeps_its_other_defaults():
    form = {"properties": FORM["properties"] | {"size": {"type": "integer", "default": 7}}}
    answer = agree("elicitation/create", {"requestedSchema": form}, Random(0))
    assert answer == {"action": "accept", "content": {"sure": True, "size": 7}}
