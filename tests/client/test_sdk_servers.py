"""The official SDK is the reference for the wire format."""

from contextlib import closing

import pytest

from frisk_client import list_remote, list_stdio
from frisk_client.connection import LEGACY, MODERN
from frisk_client.handshake import Dialer
from frisk_client.http import StreamableTransport
from frisk_client.origin import Origin
from frisk_client.transport import Deadline, RefusedError
from tests.client.support import SDK, Spawner, names, problems, serving


@pytest.fixture(scope="module")
def base_url():
    with serving(*SDK, "--http") as url:
        yield url


def check(listing, via):
    inventory = listing.inventory
    assert problems(listing) == []
    assert inventory.coverage[0].reason == f"protocol {MODERN} and {LEGACY[0]} over {via}"
    assert [item.ref for item in inventory.definitions()] == [
        "tool:add",
        "prompt:résumé",
        "resource:notes",
        "template:note",
    ]
    assert names([inventory.server_info]) == ["notebook"]
    assert inventory.instructions == "A small notebook."
    assert not inventory.other_era or not list(inventory.other_era.definitions())


def test_stdio():
    check(list_stdio(Spawner(*SDK), Deadline(90)), "stdio")


@pytest.mark.parametrize(
    ("path", "via"),
    [
        ("/stream/mcp", "Streamable HTTP"),
        ("/stream/mcp/", "Streamable HTTP"),
        ("/json/mcp", "Streamable HTTP"),
        ("/old/sse", "HTTP+SSE"),
    ],
)
def test_http(base_url, path, via):
    check(list_remote(Origin(base_url + path, {}), timeout=60), via)


@pytest.mark.parametrize("era", [MODERN, LEGACY[0]])
def test_a_connection_carries_any_request(base_url, era):
    origin, deadline = Origin(base_url + "/stream/mcp", {}), Deadline(60)
    with closing(Dialer(lambda: StreamableTransport(origin, deadline), deadline, 10)) as dialer:
        connection = dialer.connect()
        if era != MODERN:
            connection = dialer.connect_other_era(connection)
        assert connection.protocol == era
        with pytest.raises(RefusedError) as refusal:
            connection.request("no/such")
        assert refusal.value.code == -32601
        called = connection.request("tools/call", {"name": "add", "arguments": {"a": 2, "b": 3}})
        assert called["structuredContent"] == {"result": 5}
        prompt = connection.request("prompts/get", {"name": "résumé"})
        assert prompt["messages"][0]["content"]["text"] == "Summarise the notes."
