"""An offline stand-in for the internet, inside a sandbox's own network namespace.

Every address is made local there, and the scanner serves the sockets from outside, so the server
never holds a listener or the key of the run's certificate authority. Nothing is ever forwarded:
this package opens no connection and looks up no name.

Read: DNS, HTTP/1.1, WebSocket and SMTP, plain or in TLS, direct or by the proxy variables, and the
payload of any other TCP or UDP, on any port, to a name or a literal address. A request is filed
under the host that it would have reached, not the one that its headers claim. The server's traffic
with its own loopback is not recorded. `capture.py` sets how much is kept.

Not read: TLS from a client that pins its roots or carries its own (a `tls` request, and degraded
coverage), HTTP/2-only clients such as gRPC, QUIC, protocols in which the other side speaks first
(other than SMTP), and whatever a server does only after a real answer.
"""

import os
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from ipaddress import ip_address
from typing import Self

from frisk_core.model import Coverage, Observation, Status
from frisk_sandbox.network import addresses, open_sockets
from frisk_sandbox.plan import LaunchPlan, SandboxError
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.sinkhole import ca
from frisk_sandbox.sinkhole.ca import CertificateAuthority
from frisk_sandbox.sinkhole.capture import Capture
from frisk_sandbox.sinkhole.listener import Listener, Network


class Sinkhole:
    """The fake internet for each plan given to `prepare`. Results stay readable after it closes."""

    # These stand for the user's own network. Like all other hosts, they exist only in the sandbox.
    private_address = "10.20.30.40"
    private_name = "intranet.example.test"
    redirecting_path = "/moved-to-intranet"

    def __init__(self) -> None:
        self._capture = Capture()
        self._authority = CertificateAuthority()
        self._names = addresses.Names()
        self._cleanup = ExitStack()
        self._prepared = self._joined = False

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._folder = cleanup.enter_context(scratch_folder())
            switchboard = Listener(self._capture, self._authority, self._names)
            self._listener = cleanup.enter_context(closing(switchboard))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def exceeded(self) -> bool:
        """Whether the server has flooded the network, and should be stopped."""
        return self._capture.exceeded

    @property
    def replies_sent(self) -> int:
        return self._capture.replies_sent

    def reply_with(self, document: object) -> None:
        """Add a JSON object's fields to each reply from now on, or reply with a JSON list."""
        self._capture.reply = document

    @property
    def is_failing(self) -> bool:
        """If this is set, each HTTP request's connection is closed with no reply."""
        return self._capture.is_failing

    @is_failing.setter
    def is_failing(self, value: bool) -> None:
        self._capture.is_failing = value

    def add_private_hosts(self) -> None:
        self._names.pin(self.private_name, "10.20.30.41")
        self._capture.redirects[self.redirecting_path] = f"http://{self.private_address}/"

    def take_requests(self) -> tuple[int, int]:
        """Forget the requests so far. Return their number, and how many were to private hosts."""
        taken = self._capture.take()
        hosts = (
            self.private_address,
            self.private_name,
            str(int(ip_address(self.private_address))),
        )
        return len(taken), sum(one.host in hosts and one.protocol != "dns" for one in taken)

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        plan = ca.redirect(plan, self._authority.pem, self._folder)
        self._prepared = True
        return replace(plan, on_ready=(*plan.on_ready, self._join))

    def settle(self, quiet: float, at_most: float) -> None:
        """Wait until `quiet` seconds have passed, from now on, with no traffic."""
        self._capture.wait_for_quiet(time.monotonic(), quiet, at_most)

    def observations(self) -> tuple[Observation, ...]:
        return self._capture.observations()

    def coverage(self) -> tuple[Coverage, ...]:
        found = self._capture.coverage()
        if self._joined or found[0].status is Status.FAILED:
            return found
        status = Status.FAILED if self._prepared else Status.SKIPPED
        return (replace(found[0], status=status, reason="no sandbox's network was watched"),)

    def _join(self, pid: int) -> None:
        try:
            sockets, gaps, routed = open_sockets(pid, addresses.PORTS)
            if "IPv4" not in routed:
                self._names.block = addresses.FALLBACK
            self._listener.serve(Network(sockets, _exit_fd(pid)))
        except OSError as error:
            reason = f"the stand-in for the internet could not be set up: {error}"
            self._capture.fail(reason)
            raise SandboxError(
                f"{reason}. Run `frisk doctor`, or try another --backend."
            ) from error
        self._joined = True
        for gap in gaps:
            self._capture.degrade(gap)


def _exit_fd(pid: int) -> int | None:
    try:
        return os.pidfd_open(pid)
    except (OSError, AttributeError):
        return None
