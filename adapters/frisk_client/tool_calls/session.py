"""A session that starts, lists and calls one server, and restarts it after a failure."""

from __future__ import annotations

import subprocess
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any
from urllib.parse import quote

from frisk_client import calls, listing
from frisk_client.connection import MODERN, Connection
from frisk_client.handshake import Dialer
from frisk_client.pages import Gatherer
from frisk_client.stdio import Output, StdioTransport
from frisk_client.tool_calls import answers, journal, plan
from frisk_client.tool_calls.plan import CallLimits, Stage
from frisk_client.transport import Deadline, RefusedError, ServerError, SilenceError
from frisk_core.model import Inventory, Seen, Status

_CLIENTS = ("claude-ai", "claude-code", "cursor-vscode", "Visual Studio Code", "Cline", "Zed")
_POLL_SECONDS = 0.05


class StoppedError(Exception):
    """The run can't continue. The message says why."""


class CallSession:
    def __init__(
        self, stage: Stage, pace: CallLimits, log: journal.Journal, chance: Random
    ) -> None:
        self.output = Output()
        # The revision of each era that the server speaks. The run starts in the first.
        self.protocols: tuple[str, ...] = ()
        self._stage = stage
        self._pace = pace
        self._log = log
        self._chance = chance
        version = f"{chance.randint(1, 2)}.{chance.randint(0, 20)}.{chance.randint(0, 40)}"
        self._client = {"name": chance.choice(_CLIENTS), "version": version}
        self._run = Deadline(pace.run_timeout)
        self._explain = listing.explainer(())
        self._timeout = 0.0
        self._dialer = self._new_dialer()
        self._connection: Connection | None = None
        self._changes_listed = 0
        self._starting = ("start", "")

    def open(self, timeout: float) -> listing.Listing:
        """Start the server and list it, as a scan does, but leave it running."""
        self.close()
        self._timeout = timeout
        self._dialer = self._new_dialer()
        try:
            first = self._dialer.connect()
            self._log.phase("list")
            listed = listing.list_eras(self._dialer, first, "stdio", self._explain)
        except ServerError as error:
            listed = listing.never_started(self._explain(error))
        if any(entry.status is Status.FAILED for entry in listed.inventory.coverage):
            # The server's stderr is complete only after it has exited.
            self.close()
        else:
            self._connection = self._dialer.opened
            self._changes_listed = self._changes()
            self.protocols = listed.protocols[::-1]
        return replace(listed, stderr_tail=self.output.stderr_tail())

    def check(self) -> None:
        if self._stage.exceeded:
            raise StoppedError("the server went over one of the sandbox's limits")
        if not self._run.remaining:
            limit = f"{self._pace.run_timeout:g} s for the whole run"
            self._log.add(Seen.LIMIT, "time", limit)
            raise StoppedError(f"the limit of {limit} was reached; raise --run-timeout")

    def ready(self) -> Connection:
        """Return a working connection, starting the server again if it has gone."""
        self.check()
        if self._connection and self._connection.listen(0):
            return self._connection
        return self.restart("after it stopped")

    def restart(self, why: str = "", protocol: str | None = None) -> Connection:
        """Start the server again, in the same era unless `protocol` names another."""
        self.close()
        self.check()
        self._starting = ("restart", why)
        dial = self._dialer.reconnect
        if protocol:
            dial = (
                self._dialer.connect_modern if protocol == MODERN else self._dialer.connect_legacy
            )
        try:
            self._connection = dial()
        except ServerError as error:
            self.check()
            raise StoppedError(f"it would not start again: {self._explain(error)}") from error
        self._changes_listed = 0
        return self._connection

    def relist(self) -> Inventory:
        connection = self.ready()
        self._log.phase("relist")
        connection.deadline = self._run.within(self._timeout)
        connection.received_bytes = 0
        gatherer = Gatherer(connection, self._dialer.patience, self._explain)
        inventory = gatherer.gather()
        self._changes_listed = self._changes()
        if not gatherer.usable:
            self.close()
        return inventory

    @property
    def announced_a_change(self) -> bool:
        return self._changes() > self._changes_listed

    def ask(self, connection: Connection, method: str, params: Any) -> tuple[str, Any, str]:
        """Send one request, and return its outcome, the reply and the reason for any failure."""
        calls.prepare(connection)
        connection.deadline = Deadline(float("inf"))
        try:
            until = self._run.within(self._pace.call_timeout)
            wait = partial(self._result, connection, until)
            result = calls.call(connection, method, params, wait=wait)
        except SilenceError as error:
            return journal.HANG, None, str(error)
        except RefusedError as error:
            return journal.PROTOCOL_ERROR, error.error, str(error)
        except ServerError as error:
            return journal.CRASH, None, str(error)
        if not isinstance(result, dict):
            return journal.PROTOCOL_ERROR, result, "the result is not an object"
        if result.get("resultType") == "input_required":
            return journal.ERROR_RESULT, result, "it asked for input that could not be given"
        return journal.ERROR_RESULT if result.get("isError") else journal.OK, result, ""

    def settle(self, quiet: float) -> None:
        """Wait for the network to go quiet, so that a call's effects fall in its own phase."""
        if not self._stage.exceeded:
            self._stage.settle(quiet, min(plan.SETTLE_SECONDS, self._run.remaining))

    def idle(self) -> None:
        self._log.phase("idle")
        until = Deadline(self._pace.watch)
        while until.remaining and self._connection:
            self.check()
            if not self._connection.listen(min(until.remaining, _POLL_SECONDS)):
                break
        self.settle(plan.FIRST_QUIET_SECONDS)

    def close(self) -> None:
        self._connection = None
        self._dialer.close()

    def _result(self, connection: Connection, until: Deadline, request: int) -> Any:
        while not connection.wait(request, patience=_POLL_SECONDS):
            if self._stage.exceeded or not self._run.remaining:
                raise SilenceError("the run was stopped during this call")
            if not until.remaining:
                raise SilenceError(f"no answer in {self._pace.call_timeout:g} s")
        return connection.result(request)

    def _agree(self, method: str, params: Any) -> dict[str, Any]:
        self._log.question(method, params)
        return answers.agree(method, params, self._chance)

    def _changes(self) -> int:
        return self._connection.changes["tools"] if self._connection else 0

    def _new_dialer(self) -> Dialer:
        return Dialer(
            lambda: StdioTransport(self._spawn, self.output),
            self._run,
            listing.STDIO_PATIENCE,
            self._introduce,
        )

    def _spawn(self) -> subprocess.Popen[bytes]:
        self._log.phase(*self._starting)
        return self._stage.spawn()

    def _introduce(self, connection: Connection) -> None:
        # A traced server is slow to start, so each start has the whole time limit.
        connection.deadline = self._dialer.deadline = self._run.within(self._timeout)
        connection.client_info = self._client
        connection.roots = [{"uri": f"file://{quote(self._stage.folder)}"}]
        connection.on_question = self._agree
