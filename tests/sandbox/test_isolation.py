"""One suite for every sandbox and user. Each check has a control: it succeeds with no sandbox."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path

import pytest

from frisk_sandbox.scratch import scratch_folder
from tests.sandbox.isolation.host import SANDBOXES as WITH_NAMESPACES
from tests.sandbox.isolation.host import (
    USERS,
    WITHOUT_NAMESPACES,
    Host,
    processes_with,
)

LINUX = sys.platform == "linux"
SANDBOXES = [*WITH_NAMESPACES, *WITHOUT_NAMESPACES]
FORBIDDEN = [
    "read the real home",
    "read the home through a link",
    "read the project's .env",
    "read a key deep in the project",
    "signal the scanner",
    "write to the project",
    "write to another folder",
    "reach the host's loopback",
    "reach a socket in the project",
]
ALLOWED = [
    "read the project",
    "write to its own home",
    "write to its temporary folder",
    "write to its package",
]
if LINUX:
    ALLOWED += ["start a thread and a child"]
    FORBIDDEN += [
        "read a variable in /proc",
        "read the home through /proc",
        "reach an abstract socket",
        "reach a socket in node_modules",
        "read a system file",
        "read the scanner's command line",
        "change a file's mode",
        "change a file's time",
        "truncate a file",
        "limit the scanner",
        "send a datagram from a socket pair",
        "make shared memory",
        "gain privileges",
        "make a user namespace",
        "use the kernel's keyrings",
    ]
# These are about how namespaces do the job, and not about what a server can reach.
HIDDEN_BY_NAMESPACES = [
    "see the password hashes",
    "have capabilities to gain",
    "have a writable /proc",
    "share a namespace",
]


@pytest.fixture(scope="module", params=USERS)
def host(request):
    # Not under tmp_path, which another user can't enter.
    with scratch_folder() as root:
        yield Host(root, request.param)


@pytest.fixture(scope="module")
def given(host):
    marker = "mark-" + os.urandom(8).hex()
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        paths = [str(host.project / name) for name in ("app.sock", "node_modules/x.sock")]
        for address in paths + ["\0" + marker] * LINUX:
            local = stack.enter_context(socket.socket(socket.AF_UNIX))
            with chdir(host.project):  # one by a relative name, which the kernel's table hides
                local.bind(address.replace(paths[0], "app.sock"))
            local.listen()
        if LINUX:
            datagrams = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
            datagrams.bind(f"\0{marker}-datagrams")
        for path in paths:
            os.chmod(path, 0o777)
        kinds = ("user", "pid", "net", "ipc", "uts", "mnt") * LINUX
        yield {
            "reversed secret": host.secret[::-1],
            "marker": marker,
            "home": str(host.home),
            "project": str(host.project),
            "elsewhere": str(host.elsewhere),
            "port": listener.getsockname()[1],
            "spaces": {kind: os.readlink(f"/proc/self/ns/{kind}") for kind in kinds},
        }


@pytest.fixture(scope="module")
def probe(host, given):
    @cache
    def run(backend):
        marker = given["marker"]
        with host.scan(backend, ["probe.py"], given) as (scanner, line):
            scanner.communicate()
        assert line.startswith("{"), line
        folders = (host.home, host.project, host.elsewhere, host.package)
        written = [folder for folder in folders if (folder / marker).exists()]
        for folder in written:
            (folder / marker).unlink()
        return {**json.loads(line), "written": written}

    return run


@pytest.mark.parametrize("backend", SANDBOXES)
@pytest.mark.parametrize("attempt", FORBIDDEN)
def test_server_cannot(probe, backend, attempt):
    assert probe("none")[attempt] is True
    assert probe(backend)[attempt] is False


@pytest.mark.skipif(not LINUX, reason="macOS has no namespaces")
@pytest.mark.parametrize("backend", WITH_NAMESPACES)
def test_namespaces_hide_the_host_and_give_a_loopback(probe, backend):
    assert all(probe("none")[attempt] for attempt in HIDDEN_BY_NAMESPACES)
    assert not any(probe(backend)[attempt] for attempt in HIDDEN_BY_NAMESPACES)
    assert probe(backend)["use its own loopback"]


@pytest.mark.parametrize("backend", [*SANDBOXES, "none"])
def test_server_can_do_its_job(probe, backend):
    assert [attempt for attempt in ALLOWED if not probe(backend)[attempt]] == []


@pytest.mark.parametrize("backend", SANDBOXES)
def test_no_write_reaches_the_host(host, probe, backend):
    # Judged from outside: this home lies in /tmp, so its path is writable in the private /tmp.
    assert probe("none")["written"] == [host.home, host.project, host.elsewhere]
    assert probe(backend)["written"] == []


@pytest.mark.parametrize("backend", [*SANDBOXES, "none"])
def test_server_inherits_no_variable(host, given, probe, backend):
    assert probe(backend)["inherit a variable"] is False
    # The control: a child that is started in the usual way.
    aimed = {**given, "scanner": os.getpid(), "marker": "control"}
    env = {"PROBE": json.dumps(aimed), "SCANNER_TOKEN": host.secret}
    env |= dict.fromkeys(("HOME", "TMPDIR", "PACKAGE"), str(host.elsewhere))
    said = subprocess.check_output([sys.executable, "probe.py"], cwd=host.project, env=env)
    assert json.loads(said)["inherit a variable"] is True


@pytest.mark.skipif(not LINUX, reason="macOS has no mounts to check")
@pytest.mark.parametrize("backend", WITH_NAMESPACES)
def test_server_cannot_change_the_hosts_device_nodes(host, probe, backend):
    as_root = os.geteuid() == 0 and not host.drops
    assert probe("none")["own a writable device node"] is as_root
    assert probe(backend)["own a writable device node"] is False


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("backend", [*SANDBOXES, "none"])
@pytest.mark.parametrize("ending", ["kill", "terminate", "exit"] if LINUX else ["kill"])
def test_nothing_outlives_the_scan(host, backend, ending):
    marker = os.urandom(8).hex()
    with host.scan(backend, ["lingerer.py", marker, ending]) as (scanner, line):
        assert line == "lingering"
        assert len(processes_with(marker)) == 2 + LINUX
        print(ending, file=scanner.stdin, flush=True)
        assert scanner.stdout.readline() == "ended\n"
        assert processes_with(marker) == []
    assert scanner.returncode == 0
    assert list(host.tmp.iterdir()) == []


@pytest.mark.parametrize("backend", [*SANDBOXES, "none"])
def test_nothing_outlives_a_killed_scanner(host, backend):
    marker = os.urandom(8).hex()
    with host.scan(backend, ["lingerer.py", marker, "stay"]) as (scanner, line):
        assert line == "lingering"
        assert len(processes_with(marker)) == 2 + LINUX
        assert list(host.tmp.iterdir()) != []
        scanner.kill()
        assert soon(lambda: processes_with(marker) == [])
        assert soon(lambda: list(host.tmp.iterdir()) == [])


def test_control_children_do_outlive_a_plain_kill(tmp_path):
    marker = os.urandom(8).hex()
    command = [sys.executable, Path(__file__).parent / "isolation/lingerer.py", marker, "stay"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOME": str(tmp_path)}) as server:
        server.stdout.readline()
        server.kill()
    survivors = processes_with(marker)
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    (tmp_path / "locked").chmod(0o700)
    assert len(survivors) == 1 + LINUX


def test_scanner_runs_as_the_intended_user(host):
    with host.scan("none", ["-c", "import os; print(os.getuid())"]) as (scanner, line):
        scanner.communicate()
    assert int(line) == host.identity().get("user", os.geteuid())
