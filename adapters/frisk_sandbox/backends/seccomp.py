"""A system-call filter for the few ways out that namespaces leave open."""

import errno
import os
import struct

# Per processor: its audit code, the number of `socket`, and the calls that are refused.
#   add_key, request_key, keyctl: the session's keyring is inherited, and may hold logins
#   ptrace, process_vm_writev: they could take over process 1 and cancel its death signal
_PROCESSORS = {
    "x86_64": (0xC000003E, 41, (248, 249, 250, 101, 311)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219, 117, 271)),
}
_IO_URING_SETUP = 425  # makes sockets without calling `socket`
_AF_VSOCK = 40  # reaches a virtual machine's host from any network namespace
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def program() -> bytes:
    """The filter as classic BPF; empty on a processor whose call numbers are not listed."""
    machine = os.uname().machine
    if machine not in _PROCESSORS or struct.calcsize("P") != 8:
        return b""
    architecture, socket_call, refused = _PROCESSORS[machine]
    missing = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture),
        missing,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        missing,
    ]
    for call in (*refused, _IO_URING_SETUP):
        steps += [(_IF_EQUAL, 0, 1, call), missing]
    steps += [
        (_IF_EQUAL, 0, 3, socket_call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 0, 1, _AF_VSOCK),
        (_RETURN, 0, 0, _FAIL | errno.EPERM),
        (_RETURN, 0, 0, _ALLOW),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
