"""Make a modern call through the `mcp` SDK, over frisk's own connection.

The SDK decides what to send next. The caller's thread does the sending, so the limits on size and
time still hold, and a result that the SDK rejects is kept as evidence.
"""

from __future__ import annotations

import logging
import queue
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp_types as types
from anyio.from_thread import start_blocking_portal
from mcp.client import Client
from mcp.shared import inbound
from mcp.shared.message import SessionMessage

from frisk_client.connection import ELICITATION, MODERN, ROOTS, SAMPLING
from frisk_client.transport import RefusedError

# With no handler, Python prints the SDK's warnings, and they quote the server unescaped.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())

_INPUT_FIELDS = ("inputResponses", "requestState")
_Answer = Callable[[str, Any], dict[str, Any]]


def mirrored_headers(schema: Any, arguments: Any) -> dict[str, str]:
    """Return the headers that repeat the arguments which a tool marks with `x-mcp-header`."""
    if inbound.find_invalid_x_mcp_header(schema):
        raise RefusedError("not called: clients drop a tool with an invalid x-mcp-header")
    try:
        return inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
    except UnicodeEncodeError:
        return {}  # A fuzzed argument holds half a character, which no header can repeat.


def call(method: str, send: Callable[[dict[str, Any]], Any], answer: _Answer) -> Any:
    """Make a request, supply any input that it asks for, and return the last raw result.

    `send` makes one attempt, with the given fields added. `answer` is `Connection.answer`.
    """
    requests: queue.SimpleQueue[types.JSONRPCRequest | None] = queue.SimpleQueue()
    replies, incoming = anyio.create_memory_object_stream[SessionMessage](1)
    result = None
    with start_blocking_portal() as portal, replies, incoming:
        task = portal.start_task_soon(_drive, method, _transport(requests, incoming), answer)
        task.add_done_callback(lambda _: requests.put(None))
        while request := requests.get():
            params = request.params or {}
            result = send({key: params[key] for key in _INPUT_FIELDS if key in params})
            if not isinstance(result, dict) or result.get("resultType") != "input_required":
                break
            reply = types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result=result)
            portal.call(replies.send, SessionMessage(reply))
        # The SDK ends early if it finds the request for input invalid, or if input is declined.
        task.cancel()
    return result


@asynccontextmanager
async def _transport(requests: queue.SimpleQueue[Any], incoming: Any) -> AsyncIterator[Any]:
    outgoing, written = anyio.create_memory_object_stream[SessionMessage]()

    async def relay() -> None:
        async for item in written:
            if isinstance(item.message, types.JSONRPCRequest):
                requests.put(item.message)

    async with outgoing, written, anyio.create_task_group() as group:
        group.start_soon(relay)
        yield incoming, outgoing
        group.cancel_scope.cancel()


async def _drive(method: str, transport: Any, answer: _Answer) -> None:
    def callback(asked: str, result_type: Any) -> Any:
        async def respond(context: Any, params: Any = None) -> Any:
            said = answer(asked, params and params.model_dump(mode="json", by_alias=True))
            if "error" in said:
                return types.ErrorData.model_validate(said["error"])
            return result_type.model_validate(said["result"])

        return respond

    async with Client(
        transport,
        mode=MODERN,
        cache=None,
        list_roots_callback=callback(ROOTS, types.ListRootsResult),
        sampling_callback=callback(SAMPLING, types.CreateMessageResult),
        sampling_capabilities=types.SamplingCapability(tools=types.SamplingToolsCapability()),
        elicitation_callback=callback(ELICITATION, types.ElicitResult),
    ) as client:
        # `send` supplies the real name and arguments, which the SDK would refuse if malformed.
        if method == "tools/call":
            await client.call_tool("")
        elif method == "prompts/get":
            await client.get_prompt("")
        else:
            await client.read_resource("")
