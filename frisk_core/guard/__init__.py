"""Decide what happens to each message between a client and an approved server. There is no I/O.

    guard = Guard(lock, "notes")
    decision = guard.from_server(line)
    for line in decision.to_client: ...

A guard holds the state of one connection, and is for one thread at a time.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from frisk_core.escape import visible
from frisk_core.guard import messages
from frisk_core.guard.definitions import LISTS, Approved
from frisk_core.guard.messages import Message
from frisk_core.guard.skills import ApprovedSkills
from frisk_core.limits import MAX_MESSAGE_BYTES
from frisk_core.lock import Lock
from frisk_core.lock.records import IDENTITY, INSTRUCTIONS
from frisk_core.model import FriskError, Observation, Policy, Seen
from frisk_core.secrets import masking

# For each method that uses an item: the item's kind, and the parameter that names it.
_USES = {
    "tools/call": ("tool", "name"),
    "prompts/get": ("prompt", "name"),
    "resources/read": ("resource", "uri"),
}
_GREETINGS = ("initialize", "server/discover")
_LIST_FIELDS = ("nextCursor", "resultType", "ttlMs", "cacheScope", "_meta")
_MODERN_IDENTITY = "io.modelcontextprotocol/serverInfo"
_HELD_KEYS = (INSTRUCTIONS.lower(), IDENTITY.lower())
_MOST_PENDING = 10_000
_MOST_NOTICES = 3
_NOT_APPROVED = (
    "is new or has changed since this server was approved. The user can review it with "
    "`frisk approve`."
)


class GuardEvent(NamedTuple):
    """Something to log. It holds no arguments and no secret, apart from `content`."""

    # Such as "tool:send_mail". For a message about no item, it is the method.
    item: str
    # "allowed", "refused", "hidden", "withheld", "warned", "released", "cancelled" or "failed".
    decision: str
    reason: str = ""
    # For a message with an injection: the key that releases it, and the message itself.
    key: str = ""
    content: bytes = b""


@dataclass(slots=True)
class Decision:
    """The messages to send each way, as lines of JSON with no line end, and what to log."""

    to_client: list[bytes] = field(default_factory=list)
    to_server: list[bytes] = field(default_factory=list)
    events: list[GuardEvent] = field(default_factory=list)


class _Request(NamedTuple):
    method: str
    item: str
    is_modern: bool
    # Only for `resources/read`.
    uri: str = ""


class Guard:
    """The state of one connection to the server that `lock` approves under `name`.

    `secrets` are the values that the server was given. `is_released` gets a withheld result's key,
    and returns whether the user has released that result.
    """

    def __init__(
        self,
        lock: Lock,
        name: str,
        *,
        policy: Policy | None = None,
        secrets: Iterable[str | Observation] = (),
        is_released: Callable[[str], bool] = lambda key: False,
    ) -> None:
        if name not in lock.servers:
            raise FriskError("the lock has no server of that name. Approve the server first.")
        given = [
            Observation(Seen.SECRET_GIVEN, "secret", value=one) if isinstance(one, str) else one
            for one in secrets
        ]
        self._name = name
        self._gaps = lock.servers[name].gaps
        self._approved = Approved(lock.servers[name], given)
        self._skills = ApprovedSkills(lock.servers[name])
        self._secrets = masking.secrets_of(given)
        self._withholds = not (policy and name in policy.warn_on_results)
        self._is_released = is_released
        self._pending: dict[str | int, _Request] = {}
        self._notices: list[str] = []

    def from_client(self, data: bytes) -> Decision:
        decision = Decision()
        try:
            for message, line in messages.read(data):
                self._from_client(message, line, decision)
        except FriskError as error:
            text = f"frisk did not pass this message on: {error}."
            decision.to_client.append(
                messages.error(messages.guess_id(data), messages.PARSE_ERROR, text)
            )
            decision.events.append(GuardEvent("message", "refused", str(error)))
        return decision

    def from_server(self, data: bytes) -> Decision:
        # Many servers print a banner, which is meant for no one.
        if not data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n[").startswith(b"{"):
            return Decision()
        decision = Decision()
        try:
            for message, line in messages.read(data):
                if "method" in message:
                    self._server_asks(message, line, decision)
                elif request := self._pending.pop(message.get("id", ""), None):
                    self._server_replies(request, message, line, decision)
        except FriskError as error:
            reason = f"the server's message was dropped, as {error}"
            request_id = messages.guess_id(data)
            if request_id in self._pending or len(data) > MAX_MESSAGE_BYTES:
                return self.fail(reason, request_id if request_id in self._pending else None)
            decision.events.append(GuardEvent("message", "refused", reason))
        return decision

    def is_waiting_for(self, request_id: str | int) -> bool:
        return request_id in self._pending

    def fail(self, reason: str, request_id: str | int | None = None) -> Decision:
        """Answer a request that the server will not, or every open one, with an error."""
        decision = Decision()
        for one in list(self._pending) if request_id is None else [request_id]:
            if request := self._pending.pop(one, None):
                text = " ".join((f"frisk: {reason.rstrip('.')}.", *self._take_notices()))
                decision.to_client.append(messages.error(one, messages.INTERNAL_ERROR, text))
                decision.events.append(GuardEvent(request.item, "failed", reason))
        return decision

    def tell_user(self, notice: str) -> None:
        """Add a notice, such as one about a blocked request, to the next call's result."""
        if notice not in self._notices and len(self._notices) < _MOST_NOTICES:
            self._notices.append(notice)

    def _from_client(self, message: Message, line: bytes, decision: Decision) -> None:
        method, request_id = message.get("method", ""), message.get("id")
        params = message["params"] if isinstance(message.get("params"), dict) else {}
        kind, key = _USES.get(method, ("", ""))
        item = f"{kind}:{params.get(key)}" if kind else method
        is_modern = "io.modelcontextprotocol/protocolVersion" in _table(params.get("_meta"))
        uri = str(params.get("uri")) if kind == "resource" else ""
        request = _Request(method, self._shown(item), is_modern, uri)
        # A tool's result may link to a resource that no list holds.
        is_allowed = not kind or self._approved.may_be_used(item)
        is_allowed |= kind == "resource" and not self._approved.is_changed(item)
        if not is_allowed:
            decision.events.append(GuardEvent(request.item, "refused", "not approved"))
            if request_id is not None:
                text = f"frisk refused this request: the {kind} {_NOT_APPROVED}"
                decision.to_client.append(_refusal(request_id, request, text))
            return
        if method and request_id is not None:
            if request_id in self._pending or len(self._pending) >= _MOST_PENDING:
                text = "frisk: this id is in use, or too many requests are open."
                decision.to_client.append(
                    messages.error(request_id, messages.INVALID_REQUEST, text)
                )
                return
            self._pending[request_id] = request
        elif method == "notifications/cancelled" and type(params.get("requestId")) in (str, int):
            cancelled = self._pending.pop(params["requestId"], None)
            if cancelled and cancelled.method in _USES:
                decision.events.append(GuardEvent(cancelled.item, "cancelled"))
        decision.to_server.append(line)

    def _server_asks(self, message: Message, line: bytes, decision: Decision) -> None:
        """Pass on a request or a notification from the server, unless it is withheld."""
        event = self._screened(self._shown(message["method"]), message, line)
        decision.events += [event] if event else []
        if not event or event.decision != "withheld":
            decision.to_client.append(line)
        elif message.get("id") is not None:
            text = "the request was withheld from the client"
            decision.to_server.append(messages.error(message["id"], messages.INVALID_REQUEST, text))

    def _server_replies(
        self, request: _Request, message: Message, line: bytes, decision: Decision
    ) -> None:
        result, unchecked = message.get("result"), message
        if "result" in message and (request.method in LISTS or request.method in _GREETINGS):
            hold = self._hold_list if request.method in LISTS else self._hold_greeting
            result, unchecked = hold(request.method, _table(result), decision)
            message = {"id": message["id"], "result": result}
            line = messages.write(message)
        elif "result" in message and request.method in (
            "skills/list",
            "skills/get",
            "resources/read",
        ):
            result, unchecked = self._hold_skills(request, result, decision)
            if result is None:
                decision.events.append(GuardEvent(request.item, "refused", "the skill has changed"))
                text = f"frisk refused this request: the skill {_NOT_APPROVED}"
                decision.to_client.append(_refusal(message["id"], request, text))
                return
            if result is not message["result"]:
                line = messages.write({"id": message["id"], "result": result})
        event = self._screened(request.item, unchecked, line)
        if event or request.method in _USES:
            decision.events.append(event or GuardEvent(request.item, "allowed"))
        if event and event.decision == "withheld":
            text = (
                "The request was carried out, but frisk withheld its result, which seems to hold "
                f"orders for the model ({event.reason}). The user can read and release it with "
                f"`frisk history --release {event.key}`."
            )
            line = _refusal(message["id"], request, text)
        elif self._notices and request.method in _USES:
            line = self._with_notices(message) or line
        decision.to_client.append(line)

    def _hold_list(self, method: str, result: Message, decision: Decision) -> tuple[Message, Any]:
        """Return the result with only approved items, and the part that is still to be screened."""
        kind, key = LISTS[method]
        rest = {name: result[name] for name in _LIST_FIELDS if name in result}
        listed = result[key] if isinstance(result.get(key), list) else []
        if method in self._gaps and kind in ("resource", "template"):
            return {**rest, key: listed}, [rest, listed]
        shown, hidden = self._approved.split(kind, listed)
        decision.events += (
            GuardEvent(self._shown(item), "hidden", "new or changed") for item in hidden[:100]
        )
        return {**rest, key: shown}, rest

    def _hold_skills(self, request: _Request, result: Any, decision: Decision) -> tuple[Any, Any]:
        """Return the result with only approved skills, and the part that is still to be screened.

        The result is None if it must be refused. An approved skill's own text is not screened.
        """
        fields = _table(result)
        rest = {name: fields[name] for name in _LIST_FIELDS if name in fields}
        if request.method == "skills/get":
            is_held = self._skills.holds_entry(fields.get("skill"))
            return {**rest, "skill": fields["skill"]} if is_held else None, rest
        if request.method == "skills/list":
            listed = fields["skills"] if isinstance(fields.get("skills"), list) else []
            shown = list(filter(self._skills.holds_entry, listed))
            if len(shown) < len(listed):
                decision.events.append(GuardEvent("a skill", "hidden", "new or changed"))
            return {**rest, "skills": shown}, rest
        is_approved = self._skills.judge_file(request.uri, result)
        if is_approved is None:
            return result, {"result": result}
        others = (
            [
                {key: value for key, value in _table(block).items() if key not in ("text", "blob")}
                for block in fields.get("contents") or ()
            ]
            if is_approved
            else []
        )
        return result if is_approved else None, [{**fields, "contents": others}]

    def _hold_greeting(self, _: str, result: Message, decision: Decision) -> tuple[Message, Any]:
        rest = {key: value for key, value in result.items() if key.lower() not in _HELD_KEYS}
        held = {key: result[key] for key in (INSTRUCTIONS, IDENTITY) if result.get(key)}
        meta = _table(rest.get("_meta"))
        for key, table, name in (
            (INSTRUCTIONS, held, INSTRUCTIONS),
            (IDENTITY, held, IDENTITY),
            (IDENTITY, meta, _MODERN_IDENTITY),
        ):
            if name in table and not self._approved.holds(key, table[name]):
                decision.events.append(GuardEvent(key, "hidden", "the approved one was sent"))
                stand_in = {"name": self._name, "version": "0"} if key == IDENTITY else ""
                table[name] = self._approved.first(key) or stand_in
        return rest | held, rest

    def _screened(self, item: str, value: Any, line: bytes) -> GuardEvent | None:
        from frisk_core.detectors.results import screen

        if not (found := screen([value, *_decoded_blobs(value)])):
            return None
        texts = ascii([self._name, *sorted(one.text for one in found)])
        key = hashlib.sha256(texts.encode()).hexdigest()[:24]
        if self._is_released(key):
            return GuardEvent(item, "released", found[0].rule, key)
        return GuardEvent(
            item, "withheld" if self._withholds else "warned", found[0].rule, key, line
        )

    def _with_notices(self, message: Message) -> bytes | None:
        content = _table(message.get("result")).get("content")
        if isinstance(content, list):
            content += ({"type": "text", "text": text} for text in self._take_notices())
        elif isinstance(error := message.get("error"), dict):
            error["message"] = "\n".join((str(error.get("message")), *self._take_notices()))
        else:
            return None
        return messages.write(message)

    def _take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def _shown(self, item: str) -> str:
        """Return an item's name as a log may hold it. An unlisted resource's is an argument."""
        if self._approved.first(item) is not None:
            return visible(item[:200])
        if item.startswith("resource:"):
            return "resource"
        return visible(masking.mask(item, self._secrets)) if len(item) <= 200 else "(a long name)"


def _table(value: Any) -> Message:
    return value if isinstance(value, dict) else {}


def _refusal(request_id: str | int, request: _Request, text: str) -> bytes:
    """Answer a tool's call with an error result, which clients show, and others with an error."""
    if request.method != "tools/call":
        return messages.error(request_id, messages.INVALID_PARAMS, text)
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    kind = {"resultType": "complete"} if request.is_modern else {}
    return messages.write({"id": request_id, "result": result | kind})


def _decoded_blobs(message: Any) -> Iterator[str]:
    """Yield the text of each resource that a result holds in base64, as a client may decode it."""
    result = _table(_table(message).get("result"))
    for blocks in (result.get("content"), result.get("contents")):
        for block in blocks if isinstance(blocks, list) else ():
            blob = _table(_table(block).get("resource", block)).get("blob")
            with suppress(ValueError):
                yield base64.b64decode(blob).decode() if isinstance(blob, str) else ""
