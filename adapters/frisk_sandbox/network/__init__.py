"""Open sockets inside a sandbox's own network, to be served from outside it."""

import marshal
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path

from frisk_core.limits import SANDBOX_SETUP_SECONDS
from frisk_sandbox.backends.process import data_fd
from frisk_sandbox.network import addresses

# For each start of the server: how many more ports can get a listener when they are first used.
SPARE_IPV4_LISTENERS = 32
SPARE_IPV6_LISTENERS = 8
# One message carries at most 253 descriptors, and each port needs two.
_MAX_DESCRIPTORS = 253
_MOST_PORTS = 100


def open_sockets(
    pid: int, ports: Sequence[int]
) -> tuple[list[tuple[str, socket.socket]], list[str], list[str]]:
    """Open sockets in `pid`'s network, or raise OSError.

    Return (role, socket) pairs, the gaps, and the families in which every address leads to them.
    """
    fallback = (addresses.FALLBACK.network_address.packed, addresses.FALLBACK.prefixlen)
    ipv4, ipv6 = (ip_address(a).packed for a in (addresses.SOURCE_IPV4, addresses.SOURCE_IPV6))
    orders = {
        "ports": list(ports[:_MOST_PORTS]),
        "IPv4": (ipv4, [fallback, (bytes(4), 0)], SPARE_IPV4_LISTENERS),
        "IPv6": (ipv6, [(bytes(16), 0)], SPARE_IPV6_LISTENERS),
    }
    with ExitStack() as opened:
        ours, theirs = map(opened.enter_context, socket.socketpair(type=socket.SOCK_DGRAM))
        namespace = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        opened.callback(os.close, namespace)
        _run_helper([theirs.fileno(), namespace, data_fd(marshal.dumps(orders), opened)])
        ours.setblocking(False)
        message, descriptors, _, _ = socket.recv_fds(ours, 1 << 16, _MAX_DESCRIPTORS)
    roles, gaps, routed = marshal.loads(message)
    sockets = [socket.socket(fileno=fd) for fd in descriptors]
    for made in sockets:
        made.set_inheritable(False)
        made.setblocking(False)
    if len(sockets) < len(roles):
        for made in sockets:
            made.close()
        raise OSError("too many files are open; raise `ulimit -n`")
    return list(zip(roles, sockets, strict=True)), gaps, routed


def _run_helper(descriptors: list[int]) -> None:
    script = str(Path(__file__).with_name("netns_helper.py"))
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", script, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # Some Pythons find their own shared library only through this variable.
            env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
            pass_fds=descriptors,
            timeout=SANDBOX_SETUP_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise OSError("joining its network took too long") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(said or f"the helper ended with status {done.returncode}")
