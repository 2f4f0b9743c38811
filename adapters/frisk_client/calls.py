"""Call a tool, get a prompt or read a resource, and return the raw result."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from frisk_client.connection import NAMED_BY, Connection


def prepare(connection: Connection) -> None:
    """Load what a call needs. Do this first, so that the time is not counted against the server."""
    if connection.modern:
        import_module("frisk_client.sdk")


def tool_params(tool: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    params = {"name": tool.get("name"), "arguments": arguments}
    execution = tool.get("execution")
    is_task = isinstance(execution, dict) and execution.get("taskSupport") == "required"
    return params | {"task": {}} if is_task else params


def call(
    connection: Connection,
    method: str,
    params: Any,
    schema: Any = None,
    *,
    wait: Callable[[int], Any] | None = None,
) -> Any:
    """Send a request as a real client would, and raise `ServerError` if it fails.

    `schema` is a tool's input schema. `wait` takes a request's id and returns its result.
    """
    result_of = wait or connection.result
    if isinstance(params, dict) and "task" in params:
        if not connection.modern:
            return _task_result(connection, result_of(connection.start(method, params)), result_of)
        # In the modern era, a server runs the call at once for a client that has no tasks.
        params = {key: value for key, value in params.items() if key != "task"}
    # A legacy call is one request, and so is one that is malformed on purpose.
    if not (connection.modern and method in NAMED_BY and isinstance(params, dict)):
        return result_of(connection.start(method, params))
    # Imported here, because the SDK takes longer to load than a whole scan takes to run.
    from frisk_client import sdk

    is_mirrored = connection.transport.is_http
    headers = sdk.mirrored_headers(schema, params.get("arguments")) if is_mirrored else {}
    return sdk.call(
        method,
        lambda inputs: result_of(connection.start(method, params | inputs, headers)),
        connection.answer,
    )


def _task_result(connection: Connection, created: Any, result_of: Callable[[int], Any]) -> Any:
    task = created.get("task") if isinstance(created, dict) else None
    if not isinstance(task, dict):
        return created
    result = result_of(connection.start("tasks/result", {"taskId": task.get("taskId")}))
    # The first reply is the server's text too, so it is kept as evidence.
    return {"created": created, **result} if isinstance(result, dict) else result
