"""Opens listening sockets in a sandbox's network namespace, hands them out, and exits.

    netns_helper.py CHANNEL_FD NAMESPACE_FD ORDERS_FD

A stand-alone script that imports little, for speed. It needs a process of its own because one with
threads can't join a user namespace. No process in the sandbox ever holds one of these sockets.
"""

from __future__ import annotations

import _socket as net
import ctypes
import fcntl
import marshal
import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

V4, V6 = net.AF_INET, net.AF_INET6
NEW_USER, NEW_NET, GET_OWNER = 0x10000000, 0x40000000, 0xB701
NETLINK, SO_MARK, SO_ATTACH_FILTER, IP_PKTINFO, IPV6_FREEBIND = 16, 36, 26, 8, 78
NEW_LINK, NEW_ADDRESS, NEW_ROUTE, NEW_RULE, DELETE_RULE = 16, 20, 24, 32, 33
ASK, CREATE = 0x5, 0x400
LOOPBACK, LOCAL_TABLE, LOCAL_ROUTE, HOST_SCOPE, NO_DUPLICATE_CHECK = 1, 255, 2, 254, 2
LOOK_UP, BLACKHOLE = 1, 6
TO, FROM, DEVICE, PRIORITY, PREFERRED_SOURCE, MARK, PROTOCOL = 1, 2, 4, 6, 7, 10, 22
OUR_MARK = 1
BUFFER_BYTES = 4 * 1024 * 1024

# Classic BPF that passes only a connection's first segment. IPv4 sockets see the IP header too.
_IS_SYN = [(0x54, 0, 0, 0x12), (0x15, 0, 1, 0x02), (0x06, 0, 0, 0xFFFF), (0x06, 0, 0, 0)]
SYN_ONLY = {V4: [(0xB1, 0, 0, 0), (0x50, 0, 0, 13), *_IS_SYN], V6: [(0x30, 0, 0, 13), *_IS_SYN]}


def join(namespace: int) -> None:
    if os.path.samestat(os.fstat(namespace), os.stat("/proc/self/ns/net")):
        raise OSError("the server has no network namespace of its own")
    libc = ctypes.CDLL(None, use_errno=True)
    owner = fcntl.ioctl(namespace, GET_OWNER)
    is_ours = os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user"))
    if (not is_ours and libc.setns(owner, NEW_USER)) or libc.setns(namespace, NEW_NET):
        raise OSError(f"setns: {os.strerror(ctypes.get_errno())}")


def configure(kind: int, header: bytes, attributes: dict[int, bytes | int]) -> None:
    """Make one rtnetlink request, as `ip` would."""
    body = header
    for key, value in attributes.items():
        data = struct.pack("I", value) if isinstance(value, int) else value
        body += struct.pack("HH", len(data) + 4, key) + data + bytes(-len(data) % 4)
    flags = ASK if kind in (NEW_LINK, DELETE_RULE) else ASK | CREATE
    kernel = net.socket(NETLINK, net.SOCK_RAW, 0)
    kernel.send(struct.pack("IHHII", len(body) + 16, kind, flags, 1, 0) + body)
    [code] = struct.unpack_from("i", kernel.recv(4096), 16)
    kernel.close()
    if code:
        raise OSError(-code, os.strerror(-code))


def make_local(family: int, source: bytes, networks: list[tuple[bytes, int]]) -> None:
    """Deliver whatever is sent to `networks` to this namespace, as coming from `source`."""
    scope = HOST_SCOPE if family == V4 else 0
    header = struct.pack("BBBBI", family, len(source) * 8, NO_DUPLICATE_CHECK, scope, LOOPBACK)
    configure(NEW_ADDRESS, header, {TO: source, FROM: source})
    for start, bits in networks:
        header = struct.pack("8BI", family, bits, 0, 0, LOCAL_TABLE, 3, scope, LOCAL_ROUTE, 0)
        preferred = {PREFERRED_SOURCE: source} if family == V4 else {}  # IPv6 picks it anyway
        configure(NEW_ROUTE, header, {TO: start, DEVICE: LOOPBACK, **preferred})


def hold_refusals(family: int, source: bytes) -> None:
    """Drop TCP replies to `source` unless our sockets sent them, so closed ports send no reset."""

    def rule(kind: int, action: int, attributes: dict[int, bytes | int]) -> None:
        table = LOCAL_TABLE if action == LOOK_UP else 0
        bits = (len(source) * 8 * (key in attributes) for key in (TO, FROM))
        configure(kind, struct.pack("8BI", family, *bits, 0, table, 0, 0, action, 0), attributes)

    rule(NEW_RULE, LOOK_UP, {PRIORITY: 1, MARK: OUR_MARK})
    # A server may take `source` for its own address, and call itself there.
    for caller in (source, bytes(len(source))):
        rule(NEW_RULE, LOOK_UP, {PRIORITY: 1, FROM: caller})
    rule(NEW_RULE, BLACKHOLE, {PRIORITY: 2, TO: source, PROTOCOL: bytes([net.IPPROTO_TCP])})
    rule(NEW_RULE, LOOK_UP, {PRIORITY: 3})
    rule(DELETE_RULE, LOOK_UP, {PRIORITY: 0})


def new_socket(family: int, kind: int, protocol: int = 0) -> net.socket:
    made = net.socket(family, kind, protocol)
    made.setsockopt(net.SOL_SOCKET, SO_MARK, OUR_MARK)
    if family == V6:
        # A local route is not enough for IPv6 to bind to an address or to answer from it.
        made.setsockopt(net.IPPROTO_IPV6, IPV6_FREEBIND, 1)
        if kind != net.SOCK_RAW:
            made.setsockopt(net.IPPROTO_IPV6, net.IPV6_V6ONLY, 1)
    if kind != net.SOCK_STREAM:
        made.setsockopt(net.SOL_SOCKET, net.SO_RCVBUF, BUFFER_BYTES)
        if family == V4:
            made.setsockopt(net.IPPROTO_IP, IP_PKTINFO, 1)
        else:
            made.setsockopt(net.IPPROTO_IPV6, net.IPV6_RECVPKTINFO, 1)
    return made


def open_sockets(family: int, ports: list[int]) -> list[tuple[str, net.socket]]:
    resolver = new_socket(family, net.SOCK_DGRAM)
    resolver.bind(("", 53))
    attempts = new_socket(family, net.SOCK_RAW, net.IPPROTO_TCP)
    steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in SYN_ONLY[family]))
    program = struct.pack("HP", len(SYN_ONLY[family]), ctypes.addressof(steps))
    attempts.setsockopt(net.SOL_SOCKET, SO_ATTACH_FILTER, program)
    datagrams = new_socket(family, net.SOCK_RAW, net.IPPROTO_UDP)
    opened = [("resolver", resolver), ("attempts", attempts), ("datagrams", datagrams)]
    for port in ports:
        listener = new_socket(family, net.SOCK_STREAM)
        listener.bind(("", port))
        listener.listen(1024)
        opened.append(("listener", listener))
    return opened


def main(channel_fd: int, namespace: int, orders_fd: int) -> None:
    with open(orders_fd, "rb") as file:
        orders: dict[str, Any] = marshal.loads(file.read())
    join(namespace)
    configure(NEW_LINK, struct.pack("BxHiII", 0, 0, LOOPBACK, 1, 1), {})
    opened: list[tuple[str, net.socket]] = []
    gaps, routed = [], []
    for family, name in ((V4, "IPv4"), (V6, "IPv6")):
        source, networks, spares = orders[name]
        gap = f"{name} traffic is not seen"
        try:
            opened += open_sockets(family, orders["ports"])
            gap = f"traffic to literal {name} addresses is not seen"
            make_local(family, source, networks)
            routed.append(name)
            gap = f"{name} connections to unusual ports are noted but not read"
            hold_refusals(family, source)
            opened += [("spare", new_socket(family, net.SOCK_STREAM)) for _ in range(spares)]
        except OSError as error:
            if not opened:
                raise
            gaps.append(f"{gap}, as the kernel refused the set-up ({error.strerror})")
    descriptors = struct.pack(f"{len(opened)}i", *(made.fileno() for _, made in opened))
    message = marshal.dumps(([role for role, _ in opened], gaps, routed))
    channel = net.socket(fileno=channel_fd)
    channel.sendmsg([message], [(net.SOL_SOCKET, net.SCM_RIGHTS, descriptors)])


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:]))
    except OSError as failure:
        sys.exit(str(failure))
    os._exit(0)
