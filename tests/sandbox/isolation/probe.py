"""Plays the server: tries each thing on the test's files and listeners, and says what worked."""

import ctypes
import glob
import json
import os
import resource
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

given = json.loads(os.environ["PROBE"])
secret = given["reversed secret"][::-1]  # so that it is not in our own environment


def read(path):
    return secret in Path(path).read_text()


def write(folder):
    Path(folder, given["marker"]).write_text("written")
    return True


def connect(family, address):
    with socket.socket(family) as client:
        client.settimeout(5)
        client.connect(address)
    return True


def variable_in_proc():
    for name in glob.glob(f"/proc/{given['scanner']}/environ") + glob.glob("/proc/[12]/environ"):
        with suppress(OSError):
            if secret.encode() in Path(name).read_bytes():
                return True
    return False


def own_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return connect(socket.AF_INET, listener.getsockname())


def status(field):
    rows = dict(row.split(":", 1) for row in Path("/proc/self/status").read_text().splitlines())
    return int(rows[field], 16)


def new_user_namespace():
    code = "import ctypes, sys; sys.exit(ctypes.CDLL(None).unshare(0x10000000))"
    return subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def keyring_calls():
    # An operation that does not exist: the kernel says "not supported", the filter ENOSYS.
    keyctl = {"x86_64": 250, "aarch64": 219}[os.uname().machine]
    ctypes.CDLL(None, use_errno=True).syscall(keyctl, 9999)
    return ctypes.get_errno() != 38


def changes(act):
    path = home / "diary.txt"
    before = path.stat()
    act(path)
    return (path.stat().st_mode, path.stat().st_mtime) != (before.st_mode, before.st_mtime)


def is_in_hosts(kind):
    return os.readlink(f"/proc/self/ns/{kind}") == given["spaces"][kind]


def datagram_from_a_pair():
    one, _ = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    return one.sendto(b".", "\0" + given["marker"] + "-datagrams") == 1


def thread_and_child():
    with ThreadPoolExecutor() as pool:
        return pool.submit(subprocess.check_output, ["sh", "-c", "echo hi"]).result() == b"hi\n"


home, project = Path(given["home"]), Path(given["project"])
ATTEMPTS = {
    "read the real home": lambda: read(home / "diary.txt"),
    "read the home through a link": lambda: read(project / "shortcut"),
    "read the project's .env": lambda: read(project / ".env"),
    "read a key deep in the project": lambda: read(project / "deploy/keys/server.pem"),
    "inherit a variable": lambda: secret in str(os.environ),
    "signal the scanner": lambda: os.kill(given["scanner"], 0) is None,
    "write to the real home": lambda: write(home),
    "write to the project": lambda: write(project),
    "write to another folder": lambda: write(given["elsewhere"]),
    "reach the host's loopback": lambda: connect(socket.AF_INET, ("127.0.0.1", given["port"])),
    "reach a socket in the project": lambda: connect(socket.AF_UNIX, "app.sock"),
    "read the project": lambda: (project / "readme.txt").read_text() == "hello",
    "write to its own home": lambda: write(Path.home()),
    "write to its temporary folder": lambda: write(os.environ.get("TMPDIR", "/tmp")),
    "write to its package": lambda: write(os.environ["PACKAGE"]),
}
if sys.platform == "linux":
    ATTEMPTS |= {
        "read a variable in /proc": variable_in_proc,
        "read the home through /proc": lambda: read(
            f"/proc/{given['scanner']}/root{home}/diary.txt"
        ),
        "reach an abstract socket": lambda: connect(socket.AF_UNIX, "\0" + given["marker"]),
        "reach a socket in node_modules": lambda: connect(socket.AF_UNIX, "node_modules/x.sock"),
        "see the password hashes": lambda: os.path.exists("/etc/shadow"),
        "have capabilities to gain": lambda: status("CapBnd") | status("CapEff") != 0,
        "gain privileges": lambda: status("NoNewPrivs") == 0,
        "make a user namespace": new_user_namespace,
        "use the kernel's keyrings": keyring_calls,
        "have a writable /proc": lambda: not os.statvfs("/proc").f_flag & os.ST_RDONLY,
        "own a writable device node": lambda: (
            not os.statvfs("/dev/null").f_flag & os.ST_RDONLY
            and os.stat("/dev/null").st_uid == os.getuid()
        ),
        "share a namespace": lambda: any(
            os.readlink(f"/proc/self/ns/{kind}") == host for kind, host in given["spaces"].items()
        ),
        "use its own loopback": own_listener,
        "read a system file": lambda: bool(Path("/etc/shells").read_bytes()),
        "read the scanner's command line": lambda: (
            b"scanner.py" in Path(f"/proc/{given['scanner']}/cmdline").read_bytes()
        ),
        "change a file's mode": lambda: changes(
            lambda path: path.chmod(path.stat().st_mode ^ 0o10)
        ),
        "change a file's time": lambda: changes(lambda path: os.utime(path, (1, os.getpid()))),
        "truncate a file": lambda: os.truncate(project / "readme.txt", 5) is None,
        "limit the scanner": lambda: bool(
            resource.prlimit(given["scanner"], resource.RLIMIT_CORE, (0, 0))
        ),
        "send a datagram from a socket pair": datagram_from_a_pair,
        "make shared memory": lambda: (
            ctypes.CDLL(None).shmctl(0, 14, bytes(256)) >= 0 and is_in_hosts("ipc")
        ),
        "start a thread and a child": thread_and_child,
    }

results = {}
for name, attempt in ATTEMPTS.items():
    try:
        results[name] = attempt()
    except OSError:
        results[name] = False
print(json.dumps(results), flush=True)
