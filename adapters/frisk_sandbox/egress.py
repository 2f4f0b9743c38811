"""The egress gate: a sandbox's only way out, which leads to the allowed hosts alone.

The sandbox's network has only loopback, where every address is made local. The gate answers DNS
there itself, with a made-up address for each allowed name. When a connection arrives at such an
address, the gate looks the name up outside, connects, and copies bytes both ways. So it works for
any TCP client, whether or not that honours proxy variables, and it decrypts nothing.
"""

from __future__ import annotations

import re
import selectors
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from frisk_core.lock.permissions import ANY_PUBLIC_HOST, Permissions, split_host
from frisk_core.model import Network
from frisk_sandbox.network import addresses, open_sockets
from frisk_sandbox.plan import LaunchPlan, SandboxError
from frisk_system.addresses import network_of

_CONNECT_SECONDS = 20
_CHUNK_BYTES = 256 << 10
_MOST_CONNECTIONS = 256
_MOST_NAMES = 20_000
# These always have a listener. Another port gets one when it is first needed.
_USUAL_PORTS = (80, 443)
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Blocked(NamedTuple):
    """A refused request. `port` is None for a look-up. The server chose `host`."""

    host: str
    port: int | None = None
    # The allowed name that led to this private address, if one did.
    through: str = ""


class Gate:
    def __init__(self, permissions: Permissions, report: Callable[[Blocked], None]) -> None:
        self._permissions = permissions
        self._report = report
        self._names = addresses.Names(_MOST_NAMES)
        self._slots = threading.BoundedSemaphore(_MOST_CONNECTIONS)
        self._stoppers: list[socket.socket] = []

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        files = {**plan.files, Path("/etc/resolv.conf"): f"nameserver {addresses.RESOLVER}\n"}
        return replace(plan, files=files, network=False, on_ready=(*plan.on_ready, self._join))

    def close(self) -> None:
        while self._stoppers:
            self._stoppers.pop().close()

    def _join(self, pid: int) -> None:
        try:
            sockets, _, routed = open_sockets(pid, self._ports())
        except OSError as error:
            raise SandboxError(
                f"the egress gate could not be set up: {error}. Run `frisk doctor`."
            ) from error
        if "IPv4" not in routed:
            self._names.block = addresses.FALLBACK
        stopper, stopped = socket.socketpair()
        self._stoppers.append(stopper)
        threading.Thread(target=self._serve, args=(sockets, stopped), daemon=True).start()

    def _ports(self) -> list[int]:
        allowed = (port for _, port in map(split_host, self._permissions.hosts) if port)
        # The kernel refuses a connection to loopback before a listener could be opened for it. So
        # each of this machine's services has one from the start, to let it through or to report it.
        return list(dict.fromkeys((*_USUAL_PORTS, *allowed, *sorted(_listening_ports()))))

    def _serve(self, sockets: list[tuple[str, socket.socket]], stopped: socket.socket) -> None:
        spares = [one for role, one in sockets if role == "spare"]
        handlers = {"listener": self._accept, "resolver": self._resolve}
        ports = {one.getsockname()[1] for role, one in sockets if role == "listener"}
        with selectors.DefaultSelector() as selector, stopped:
            selector.register(stopped, selectors.EVENT_READ)
            for role, inlet in sockets:
                if role in (*handlers, "attempts"):
                    selector.register(inlet, selectors.EVENT_READ, (role, inlet))
                elif role != "spare":
                    inlet.close()
            while True:
                ready = selector.select()
                if any(key.fileobj is stopped for key, _ in ready):
                    break
                for key, _ in ready:
                    role, inlet = key.data
                    with suppress(OSError):
                        if role in handlers:
                            handlers[role](inlet)
                        elif listener := self._attempt(inlet, ports, spares):
                            selector.register(
                                listener, selectors.EVENT_READ, ("listener", listener)
                            )
        for _, inlet in sockets:
            inlet.close()

    def _resolve(self, inlet: socket.socket) -> None:
        """Answer a DNS query here. No query is ever passed on."""
        from dnslib import QTYPE, RCODE, RR, A, DNSRecord  # type: ignore[import-untyped]

        packet = addresses.receive(inlet)
        try:
            query = DNSRecord.parse(packet.data[:4] + b"\0\1" + bytes(6) + packet.data[12:])
            name = b".".join(query.q.qname.label).decode("latin-1").lower()
            reply = query.reply()
            if not (addresses.is_own(name) or self._may_try(name, None)):
                reply.header.rcode = RCODE.NXDOMAIN
                if not name.endswith(".arpa"):
                    self._report(Blocked(name))
            elif query.q.qtype == QTYPE.A:
                reply.add_answer(RR(query.q.qname, rdata=A(self._names.address_of(name)), ttl=60))
            answer = addresses.Packet(packet.destination, 53, packet.source, bytes(reply.pack()))
        except Exception:  # dnslib raises many kinds on hostile bytes
            return
        addresses.send(inlet, answer, packet.source_port)

    def _may_try(self, host: str, port: int | None) -> bool:
        if host == ANY_PUBLIC_HOST or not re.fullmatch(r"[\w.:-]{1,253}", host, re.ASCII):
            return False
        is_public = network_of(host) is Network.PUBLIC
        return self._permissions.names(host, port) or (
            is_public and self._permissions.allows_any_public(port)
        )

    def _attempt(
        self, inlet: socket.socket, ports: set[int], spares: list[socket.socket]
    ) -> socket.socket | None:
        """See a connection's first packet. If its port has no listener, open one or refuse it."""
        syn = addresses.receive(inlet)
        host, port = self._names.host_at(syn.destination), int.from_bytes(syn.data[2:4])
        if port in ports:
            return None
        if addresses.is_own(syn.destination):
            # The server may be calling itself. If not, the kernel has already refused it.
            if port in _listening_ports():
                self._report(Blocked("localhost", port))
            return None
        spare = next((one for one in spares if one.family == inlet.family), None)
        if not self._may_try(host, port):
            self._report(Blocked(host, port))
        elif spare:
            with suppress(OSError):
                spare.bind(("", port))
                spare.listen(1024)
                spares.remove(spare)
                ports.add(port)
                addresses.repeat(inlet, syn)
                return spare
        addresses.refuse(inlet, syn)
        return None

    def _accept(self, listener: socket.socket) -> None:
        inside, _ = listener.accept()
        if self._slots.acquire(blocking=False):
            threading.Thread(target=self._relay, args=(inside,), daemon=True).start()
        else:
            inside.close()

    def _relay(self, inside: socket.socket) -> None:
        try:
            with inside, suppress(OSError):
                inside.setblocking(True)
                inside.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
                address, port = inside.getsockname()[:2]
                with self._connect(self._names.host_at(address), port) as outside:
                    inside.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes(8))
                    other_way = threading.Thread(target=_copy, args=(outside, inside), daemon=True)
                    other_way.start()
                    _copy(inside, outside)
                    other_way.join()
        finally:
            self._slots.release()

    def _connect(self, host: str, port: int) -> socket.socket:
        """Connect to an allowed host, or raise OSError."""
        if not self._may_try(host, port):
            self._report(Blocked(host, port))
            raise ConnectionRefusedError
        # A client may try only 127.0.0.1 for a service that listens only on ::1.
        name = "localhost" if host in ("127.0.0.1", "::1") else host
        try:
            found = [
                str(one[4][0]) for one in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
            ]
        except UnicodeError:
            raise ConnectionRefusedError from None
        # The address that was checked is the one that is used, so a second look-up can't differ.
        allowed = [
            address
            for address in found
            if network_of(address) is Network.PUBLIC or self._permissions.names(address, port)
        ]
        if not allowed:
            self._report(Blocked(found[0], port, through=host))
        for address in allowed:
            with suppress(OSError):
                outside = socket.create_connection((address, port), _CONNECT_SECONDS)
                outside.settimeout(None)
                return outside
        raise ConnectionRefusedError


def _copy(source: socket.socket, sink: socket.socket) -> None:
    buffer = memoryview(bytearray(_CHUNK_BYTES))
    try:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := source.recv_into(buffer):
            sink.sendall(buffer[:size])
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        # This wakes the thread that copies the other way.
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _listening_ports() -> set[int]:
    """Return the TCP ports on which this machine is listening."""
    ports: set[int] = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
            ports |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"}
    return ports - {53}
