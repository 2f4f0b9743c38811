"""Log what a running server was refused, and tell the user how to allow it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.guard import GuardEvent
from frisk_core.lock.permissions import join_host, split_host
from frisk_core.model import FriskError, Observation
from frisk_core.secrets import masking
from frisk_mcp.runs.call_log import CallLog

if TYPE_CHECKING:
    from frisk_sandbox.egress import Blocked

# Past this many different refusals, a server could push its earlier ones out of the log.
_MOST_REFUSALS = 500
# A longer name may be data that the server is trying to send.
_LONGEST_HOST, _LONGEST_LABEL = 80, 30
_UNSHOWN_HOST = "a host whose name may hold data"
_PAST = {"withheld": "withheld", "warned": "passed on, though it seems to hold orders"}


class Notices:
    def __init__(
        self,
        name: str,
        lock_path: Path,
        log: CallLog,
        secrets: Sequence[Observation],
        say: Callable[[str], None],
        tell_user: Callable[[str], None],
    ) -> None:
        """`say` writes to the client's log. `tell_user` adds a notice to the next result."""
        self._name = name
        self._lock_path = lock_path
        self._log = log
        self._secrets = masking.secrets_of(secrets)
        self.say = say
        self._said: set[tuple[str, str]] = set()
        self._tell_user = tell_user

    def approve_command(self, *flags: str) -> str:
        lock = os.path.abspath(self._lock_path)
        return shlex.join(["frisk", "approve", "--lock", lock, "--name", self._name, *flags])

    def masked(self, text: str) -> str:
        return masking.mask(text, self._secrets)

    def record(self, event: GuardEvent) -> None:
        item, decision, reason, key, content = event
        is_per_call = (
            item.partition(":")[0] in ("tool", "prompt", "resource") and decision != "hidden"
        )
        if not (is_per_call or self._is_new(item, decision + key)):
            return
        if decision in ("withheld", "warned"):
            advice = f"To read it: frisk history --release {key}"
            self.say(f"{item} was {_PAST[decision]} ({reason}). {advice}")
        elif decision == "hidden":
            self.say(f"{item} is new or has changed, so it is hidden. `frisk approve` shows how.")
        self._add(item, decision, f"{reason} {key}".strip())
        if content:
            with self._noting_failure():
                self._log.keep_withheld(key, content)

    def blocked(self, request: Blocked) -> None:
        place = self._place(request)
        notice = f"frisk blocked this server's connection to {place}"
        if request.through:
            notice += ", a private address to which an allowed name led"
        notice += "."
        if place != _UNSHOWN_HOST:
            command = self.approve_command("--allow-host", place)
            notice += f" To allow it, the user can run `{command}`, and restart the server."
        self._tell_user(notice)
        kind = "look-up" if request.port is None else "connection"
        if self._is_new(kind, place):
            self.say(notice.removeprefix("frisk "))
            self._add(kind, "blocked", place)

    def touched(self, how: str, path: str) -> None:
        if self._is_new(how, path):
            self.say(f"the server tried to {how} {path}. It can't see your own file.")
            self._add("file", "blocked", f"{how} {path}")

    def _place(self, request: Blocked) -> str:
        """Return the host as it may be shown to the user, the model and the log."""
        from frisk_core.detectors.results import screen

        host = request.host
        is_short = len(host) <= _LONGEST_HOST and max(map(len, host.split("."))) <= _LONGEST_LABEL
        lowered = [secret.lower() for secret in self._secrets]
        is_plain = masking.mask(host, [*self._secrets, *lowered]) == host and "*" not in host
        with suppress(FriskError):
            if is_short and is_plain and not screen(host.replace(".", "-")):
                return join_host(split_host(host)[0], request.port)
        return _UNSHOWN_HOST

    def _is_new(self, kind: str, subject: str) -> bool:
        is_new = (kind, subject) not in self._said and len(self._said) < _MOST_REFUSALS
        if is_new:
            self._said.add((kind, subject))
        return is_new

    def _add(self, item: str, decision: str, reason: str) -> None:
        with self._noting_failure():
            self._log.add(self._name, item, decision, reason)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if ("log", "failed") not in self._said:
                self._said.add(("log", "failed"))
                self.say(
                    f"warning: can't write beside {self._log.path}: {error.strerror}. Every "
                    "message is still checked, but the log will have gaps."
                )
