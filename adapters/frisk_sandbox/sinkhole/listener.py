"""Watches every sandbox's sockets on one thread, and serves each connection on a new thread."""

import os
import queue
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from frisk_sandbox.network import addresses
from frisk_sandbox.network.addresses import Names, is_own
from frisk_sandbox.sinkhole.ca import CertificateAuthority
from frisk_sandbox.sinkhole.capture import (
    CONNECTIONS,
    OPEN_CONNECTIONS,
    REQUESTS,
    Capture,
    CapturedRequest,
    CaptureLimitError,
)
from frisk_sandbox.sinkhole.protocols import Resolver, TcpConversation
from frisk_sandbox.sinkhole.streams import Peer, TcpStream

_CLOSING_SECONDS = 10
# A server that has just exited may still have bytes in transit.
_LAST_QUIET_SECONDS, _LAST_WAIT_SECONDS = 0.1, 2


@dataclass(eq=False)
class Network:
    """Our sockets in one sandbox. Holding them keeps its namespace alive."""

    sockets: list[tuple[str, socket.socket]]
    exit_fd: int | None  # readable once the sandbox has ended
    answered: set[tuple[str, int]] = field(default_factory=set)  # on unusual ports
    # A placeholder record for each connection attempt, withdrawn if the connection is accepted.
    attempts: dict[tuple[str, int], CapturedRequest] = field(default_factory=dict)


class Listener:
    def __init__(self, capture: Capture, authority: CertificateAuthority, names: Names) -> None:
        self._capture, self._names = capture, names
        self._resolver = Resolver(self._names, capture)
        self._dialogue = TcpConversation(authority, self._resolver)
        self._handlers: dict[str, Callable[[Network, socket.socket], None]] = {
            "listener": self._accept,
            "resolver": self._resolve,
            "attempts": self._note_attempt,
            "datagrams": self._note_datagram,
        }
        self._networks: list[Network] = []
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._arrivals: queue.SimpleQueue[Network | None] = queue.SimpleQueue()
        self._bell, self._ringer = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, name="frisk-sinkhole", daemon=True)
        self._thread.start()

    def serve(self, network: Network) -> None:
        if not self._thread.is_alive():
            _close(network)
            raise OSError("it has stopped")
        self._tell(network)

    def close(self) -> None:
        """Read what has already been sent, then free everything."""
        self._tell(None)
        deadline = time.monotonic() + _CLOSING_SECONDS
        self._thread.join(_CLOSING_SECONDS)
        if self._connections:
            self._capture.wait_for_quiet(0, _LAST_QUIET_SECONDS, _LAST_WAIT_SECONDS)
        connections = self._connections.copy()
        for connection in connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for thread in filter(threading.Thread.is_alive, (self._thread, *connections.values())):
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                self._capture.crash(TimeoutError())
        for resource in (self._selector, self._bell, self._ringer):
            resource.close()

    def _tell(self, news: Network | None) -> None:
        self._arrivals.put(news)
        self._ringer.send(b".")

    def _run(self) -> None:
        try:
            try:
                while self._turn():
                    pass
                for network in self._networks:
                    self._drain(network)
            finally:
                for network in self._networks:
                    _close(network)
        except Exception as error:
            self._capture.crash(error)

    def _turn(self) -> bool:
        for key, _ in self._selector.select():
            if key.fileobj is self._bell:
                self._bell.recv(1)
                if (network := self._arrivals.get()) is None:
                    return False
                self._attach(network)
                continue
            network, role, inlet = key.data
            if inlet is None:
                self._detach(network)
                break  # the other events may be for sockets that are now closed
            self._handle(network, role, inlet)
        return True

    def _attach(self, network: Network) -> None:
        self._networks.append(network)
        for role, inlet in network.sockets:
            if role in self._handlers:
                self._selector.register(inlet, selectors.EVENT_READ, (network, role, inlet))
        if network.exit_fd is not None:
            self._selector.register(network.exit_fd, selectors.EVENT_READ, (network, "", None))

    def _detach(self, network: Network) -> None:
        self._drain(network)
        for key in list(self._selector.get_map().values()):
            if key.data and key.data[0] is network:
                self._selector.unregister(key.fileobj)
        self._networks.remove(network)
        _close(network)

    def _drain(self, network: Network) -> None:
        for role, inlet in list(network.sockets):
            if role in self._handlers:
                for _ in range(REQUESTS):
                    if not self._handle(network, role, inlet):
                        break
                if role != "listener" and addresses.dropped(inlet) and not self._capture.exceeded:
                    self._capture.degrade("some packets came too fast to be read")

    def _handle(self, network: Network, role: str, inlet: socket.socket) -> bool:
        """Take one packet or connection; return whether there may be more."""
        try:
            if self._capture.exceeded:
                raise CaptureLimitError
            self._handlers[role](network, inlet)
        except BlockingIOError:
            return False
        except ConnectionError:  # the sender has gone
            pass
        except CaptureLimitError:
            with suppress(KeyError):
                self._selector.unregister(inlet)
            return False
        return True

    def _accept(self, network: Network, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        self._capture.touch()
        self._capture.connections += 1
        if self._capture.connections > CONNECTIONS:
            self._capture.flood(f"{CONNECTIONS:,} connections")
        elif len(self._connections) >= OPEN_CONNECTIONS:
            self._capture.flood(f"{OPEN_CONNECTIONS} open connections")
        if self._capture.exceeded:
            connection.close()
            return
        if attempt := network.attempts.pop(connection.getsockname()[:2], None):
            self._capture.withdraw(attempt)
        thread = threading.Thread(target=self._converse, args=(connection,), daemon=True)
        self._connections[connection] = thread
        thread.start()

    def _converse(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(CaptureLimitError):
                address, port = connection.getsockname()[:2]
                is_proxy = (address, port) == addresses.PROXY
                if is_proxy or port == 53 or not is_own(address):
                    host = self._names.host_at(address)
                    peer = Peer(self._capture, self._names, host, port, is_proxy)
                    self._dialogue.serve(TcpStream(connection, self._capture), peer)
        except Exception as error:
            self._capture.crash(error)
        finally:
            del self._connections[connection]

    def _resolve(self, network: Network, inlet: socket.socket) -> None:
        query = addresses.receive(inlet)
        self._capture.count(len(query.data))
        if reply := self._resolver.answer(query.data, query.destination):
            answer = addresses.Packet(query.destination, 53, query.source, reply)
            addresses.send(inlet, answer, query.source_port)
        else:
            self._capture.add(self._names.host_at(query.destination), "udp", 53, query.data)

    def _note_datagram(self, network: Network, inlet: socket.socket) -> None:
        packet = addresses.receive(inlet)
        port = int.from_bytes(packet.data[2:4])
        if port != 53 and not is_own(packet.destination):
            self._capture.count(len(packet.data))
            self._capture.add(self._names.host_at(packet.destination), "udp", port, packet.data[8:])

    def _note_attempt(self, network: Network, inlet: socket.socket) -> None:
        """Open a listener for a connection to an unusual port, while its client waits."""
        syn = addresses.receive(inlet)
        place = (syn.destination, int.from_bytes(syn.data[2:4]))
        if is_own(place[0]) or place[1] in addresses.PORTS or place in network.answered:
            return
        self._capture.touch()
        attempt = self._capture.add(self._names.host_at(place[0]), "tcp", place[1])
        # `hold_refusals` suppresses the kernel's resets only for these source addresses.
        is_waiting = syn.source in (addresses.SOURCE_IPV4, addresses.SOURCE_IPV6)
        if is_waiting and self._listen(network, inlet.family, place):
            network.attempts[place] = attempt
            addresses.repeat(inlet, syn)
            return
        self._capture.degrade("some connections to unusual ports were noted but not read")
        addresses.refuse(inlet, syn)

    def _listen(self, network: Network, family: int, place: tuple[str, int]) -> bool:
        for index, (role, spare) in enumerate(network.sockets):
            if role == "spare" and spare.family == family:
                try:
                    spare.bind(place)
                    spare.listen(1024)
                except OSError:  # the server holds this port itself
                    return False
                network.sockets[index] = ("listener", spare)
                network.answered.add(place)
                self._selector.register(spare, selectors.EVENT_READ, (network, "listener", spare))
                return True
        return False


def _close(network: Network) -> None:
    for _, inlet in network.sockets:
        inlet.close()
    if network.exit_fd is not None:
        os.close(network.exit_fd)
