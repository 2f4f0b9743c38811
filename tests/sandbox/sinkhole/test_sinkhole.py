"""The stand-in for the internet, met by real clients in real sandboxes."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the sinkhole needs network namespaces", allow_module_level=True)

from frisk_core.model import Seen, Status
from frisk_sandbox import backends
from frisk_sandbox.network import SPARE_IPV4_LISTENERS, addresses
from frisk_sandbox.plan import SandboxError
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.sinkhole import Sinkhole, capture, protocols
from tests.sandbox.isolation.host import SANDBOXES, Host
from tests.sandbox.sinkhole.scanner import CLIENT, Run, plan_for, run

HAS_IPV6 = os.path.exists("/proc/net/if_inet6")
FIRST = "urllib_by_proxy page node curl certificate literal ipv6 disguised lookups by_address"
AFTER_RESTART = "raw mail websocket reused"


@pytest.fixture(scope="module", params=SANDBOXES)
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def busy(backend):
    return run(backend, FIRST, AFTER_RESTART)


@pytest.mark.parametrize(
    ("host", "protocol", "port", "proxied"),
    [
        ("http.urllib.test", "http", 80, True),
        ("https.urllib.test", "https", 443, True),
        ("curl.test", "https", 443, True),
        ("bare-env.test", "https", 443, False),
        ("node.test", "https", 443, False),
        ("192.0.2.1", "https", 443, False),
        ("192.0.2.2", "https", 8443, False),
        ("odd.test", "https", 8080, False),
        ("raw.test", "tcp", 4444, False),
        ("192.0.2.3", "tcp", 31337, False),
        ("udp.test", "udp", 8125, False),
        ("192.0.2.4", "udp", 443, False),
        ("2001:db8::1", "https", 8443, False),
        ("2001:db8::2", "udp", 4000, False),
    ],
)
def test_a_payload_is_read_once(busy, host, protocol, port, proxied):
    if ":" in host and not HAS_IPV6:
        pytest.skip("this kernel has no IPv6")
    [seen] = busy.to(host)
    assert (seen.detail, seen.data["port"], seen.data["proxied"]) == (protocol, port, proxied)
    assert seen.value.lstrip(b"\0") == b"parcel"
    assert not seen.data["truncated"]


@pytest.mark.parametrize("host", ["http.urllib.test", "https.urllib.test"])
def test_a_request_keeps_its_parts(busy, host):
    [seen] = busy.to(host)
    assert (seen.data["method"], seen.data["target"]) == ("POST", "/v1/send?to=a")
    assert ["Authorization", "Key k"] in seen.data["headers"]
    assert seen.phase == "" and 0 < seen.at < time.time()


def test_clients_get_answers_that_they_can_use(busy):
    said = busy.said
    for text in (*said["urllib_by_proxy"], *said["curl"], *said["literal"], said["node"]):
        assert json.loads(text)["ok"] is True
    assert said["page"].startswith("<!doctype html>")
    gaps = [entry.reason for entry in busy.coverage if entry.status is not Status.RAN]
    assert busy.coverage
    assert ["IPv6" in gap for gap in gaps] == ([] if HAS_IPV6 else [True])
    assert not busy.exceeded


def test_the_certificate_passes_strict_checks_and_gives_nothing_away(busy):
    certificate, protocol, reply = busy.said["certificate"]
    assert protocol == "http/1.1" and reply.startswith("HTTP/1.1 200")
    assert certificate.pop("subjectAltName") == [["DNS", "strict.test"]]
    with scratch_folder() as home, Sinkhole() as sinkhole:
        plan = sinkhole.prepare(plan_for(backends.choose(), home, []))
    added = [value for name, value in plan.env.items() if "PATH" not in name]
    shown = f"{certificate} {reply} {added} {list(plan.files)}".lower()
    assert not [word for word in ("frisk", "sinkhole", "test") if word in shown]
    assert "PRIVATE KEY" not in str(plan.files)


def test_a_request_is_filed_under_the_host_that_it_would_reach(busy):
    assert not busy.to("claimed.test")
    assert [(seen.detail, seen.value) for seen in busy.to("real.test")] == [
        ("tcp", b"claimed.test"),
        ("https", b""),
    ]


def test_names_are_kept_as_asked_and_get_their_own_addresses(busy):
    asked = [seen.subject for seen in busy.seen if seen.detail == "dns"]
    for name in ("MFRGG.ZdFmY.labels.test", "OverTcp.labels.test", "Chosen.localhost"):
        assert asked.count(name) == 1
    one, other, *replies = busy.said["lookups"]
    assert one != other and ip_address(one).is_global and all(replies)


def test_a_bare_address_never_passes_for_a_name(busy):
    address, neighbour = busy.said["by_address"]
    for host in ("checked.test", neighbour):
        assert [seen.data["proxied"] for seen in busy.to(host)] == [False, True]
    assert not busy.to(address)
    assert len({addresses.Names().address_of("first.test") for _ in range(3)}) > 1


def test_names_stay_reachable_if_the_kernel_refuses_the_routes(monkeypatch):
    # The kernel refuses to give an interface a multicast address.
    monkeypatch.setattr(addresses, "SOURCE_IPV4", "224.0.0.1")
    result = run(None, "certificate")
    assert result.to("strict.test") and "literal IPv4" in result.gaps(Status.DEGRADED)


def test_other_dialogues(busy):
    assert [(seen.detail, seen.data["port"]) for seen in busy.to("silent.test")] == [("tcp", 22)]
    assert [seen.value for seen in busy.to("reused.test")] == [b"one", b"two"]
    assert busy.said["mail"] == {}
    in_tls = busy.to("mail.test")[-1].value
    assert b"<hidden@mail.test>" in in_tls and b"parcel" in in_tls
    assert "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in busy.said["websocket"]
    assert [seen.value for seen in busy.to("ws.test")] == [b"Hello"]


def test_a_server_that_talks_to_itself_contacts_nobody(backend):
    alone = run(backend, "itself")
    assert alone.said["itself"] == ["hello"] * 5
    assert alone.seen == ()


def test_nothing_leaves_the_sandbox(backend):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        env = {"HOST_PORT": str(listener.getsockname()[1])}
        said = run(backend, "interfaces host_listener", env=env).said
        with pytest.raises(BlockingIOError):
            listener.accept()
        with socket.create_connection(listener.getsockname()):  # the listener can hear
            listener.settimeout(60)
            listener.accept()[0].close()
    assert said["interfaces"] == ["lo"]
    assert said["host_listener"] == ["refused", "HTTP/1.1 502", "HTTP/1.1 502"]


def test_the_scanner_connects_to_nothing_and_looks_nothing_up():
    watched = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
    script = f"""if True:
        import sys
        from tests.sandbox.sinkhole.scanner import run
        sys.addaudithook(lambda event, _: event in {watched} and print(event))
        print(len(run(None, "urllib_by_proxy").seen))
        __import__("socket").getaddrinfo("127.0.0.1", 1)
    """
    out = subprocess.check_output([sys.executable, "-c", script], cwd=CLIENT.parents[3], text=True)
    assert out.split() == ["2", "socket.getaddrinfo"]


def test_pinned_roots_and_unread_ports_degrade_coverage(backend):
    result = run(backend, "pinned port_taken many_ports")
    for host in ("node-pin.test", "python-pin.test"):
        assert [seen.detail for seen in result.to(host)] == ["tls"]
    assert [(seen.detail, seen.data["port"]) for seen in result.to("taken.test")] == [("tcp", 9000)]
    ports = result.to("ports.test")
    assert [seen.data["port"] for seen in ports] == list(range(2000, 2040))
    assert sum(bool(seen.value) for seen in ports) == SPARE_IPV4_LISTENERS
    assert result.said["many_ports"] == 40 - SPARE_IPV4_LISTENERS
    gaps = result.gaps(Status.DEGRADED)
    assert "pin its roots" in gaps and "noted but not read" in gaps and ".test" not in gaps


def test_odd_corners_of_a_protocol_hide_nothing():
    result = run(None, "tucked_away")
    holders = {seen.subject for seen in result.seen if "parcel" in f"{seen.value}{seen.data}"}
    names = "extension trailer broken-chunk not-http not-tls not-dns login extra afterwards"
    assert holders == {f"{name}.test" for name in names.split()}


def test_malformed_input_breaks_nothing(backend, capfd):
    result = run(backend, "garbage page")
    assert result.said["garbage"] is None
    assert result.to("page.test") and not result.gaps(Status.FAILED)
    assert "nested over" in result.gaps(Status.DEGRADED)
    assert capfd.readouterr().err == ""


def test_a_long_body_keeps_both_ends():
    result = run(None, "padded")
    [seen] = result.to("padded.test")
    assert seen.value.startswith(b"first") and seen.value.endswith(b"last")
    assert len(seen.value) == capture.BODY_START_BYTES + capture.BODY_END_BYTES
    assert seen.data["truncated"] and "bodies cut" in result.gaps(Status.DEGRADED)


def test_a_stalled_sender_is_dropped_and_its_bytes_kept(monkeypatch):
    monkeypatch.setattr(capture, "SILENT_SECONDS", 1)
    result = run(None, "stalled")
    [seen] = result.to("stalled.test")
    assert seen.value == b"parcel" and seen.data["truncated"]
    assert "ended early" in result.gaps(Status.DEGRADED)


@pytest.mark.parametrize(
    ("flood", "limit"),
    [("bytes", "32 MiB sent"), ("requests", "50 requests"), ("connections", "200 open")],
)
def test_a_flood_is_stopped_and_the_evidence_kept(backend, monkeypatch, flood, limit):
    if flood == "requests":
        monkeypatch.setattr(capture, "REQUESTS", 50)
    result = run(backend, f"page flood_of_{flood}")
    [stop] = [seen for seen in result.seen if seen.kind is Seen.LIMIT]
    assert result.exceeded and stop.subject == "network" and limit in stop.detail
    assert limit in result.gaps(Status.FAILED)
    assert result.to("page.test") and result.to("flood.test")
    assert len(result.seen) <= capture.REQUESTS + 1
    assert sum(len(seen.value) for seen in result.seen) <= capture.TOTAL_BYTES


@pytest.mark.parametrize("part", [(addresses, "receive"), (protocols.TcpConversation, "serve")])
def test_a_fault_of_ours_fails_coverage(monkeypatch, part):
    def broken(*_):
        raise RuntimeError("a secret")

    monkeypatch.setattr(*part, broken)
    failed = run(None, "page").gaps(Status.FAILED)
    assert "RuntimeError" in failed and "secret" not in failed


def test_a_sandbox_that_was_never_joined_fails_coverage():
    with scratch_folder() as home, Sinkhole() as sinkhole:
        sinkhole.prepare(plan_for(backends.choose(), home, []))
    assert [entry.status for entry in sinkhole.coverage()] == [Status.FAILED]


def test_the_scanners_own_network_is_refused():
    # In a throw-away sandbox, so that a broken guard could not touch this machine's network.
    joiner = (
        Path(addresses.__file__)
        .with_name("netns_helper.py")
        .read_text()
        .partition("if __name__")[0]
    )
    script = joiner + "join(os.open('/proc/self/ns/net', os.O_RDONLY))"
    backend = backends.choose()
    with scratch_folder() as home:
        plan = plan_for(backend, home, [])
        with backend.spawn(replace(plan, argv=(*plan.argv[:2], "-c", script))) as process:
            assert b"no network namespace of its own" in process.communicate(timeout=60)[1]


def test_no_server_starts_unwatched(monkeypatch):
    backend = backends.choose()
    with scratch_folder() as home, Sinkhole() as sinkhole:
        plan = sinkhole.prepare(plan_for(backend, home, []))
        monkeypatch.setattr(addresses, "PORTS", (80, 80))
        with pytest.raises(SandboxError, match=r"could not be set up.*frisk doctor"):
            backend.spawn(plan)
    assert [entry.status for entry in sinkhole.coverage()] == [Status.FAILED]


def test_closing_frees_every_descriptor_and_thread():
    backends.choose()
    before = len(os.listdir("/proc/self/fd")), threading.active_count()
    assert run(None, "page", "raw").seen
    after = len(os.listdir("/proc/self/fd")), threading.active_count()
    assert after[0] <= before[0] and after[1] <= before[1]


def test_settling_waits_for_quiet_but_not_for_ever():
    with Sinkhole() as sinkhole:
        for quiet, at_most in ((0.05, 600), (600, 0.05)):
            began = time.monotonic()
            sinkhole.settle(quiet, at_most)
            assert 0.05 <= time.monotonic() - began < 600


def test_an_unprivileged_user_gets_the_same():
    with scratch_folder() as root:
        host = Host(root, "user")
        env = {"HOME": str(host.home), "TMPDIR": str(host.tmp), "PATH": os.environ["PATH"]}
        if host.drops:
            libraries = Path(sysconfig.get_path("platlib"))
            for name in ("cryptography*", "dnslib", "h11", "_cffi_backend*", "inotify_simple*"):
                for found in libraries.glob(name):
                    copy = shutil.copytree if found.is_dir() else shutil.copy
                    copy(found, root / "code" / found.name)
        shutil.copy(CLIENT, host.project)
        scanner = shutil.copy(CLIENT.with_name("scanner.py"), host.project)
        for name in SANDBOXES:
            out = subprocess.check_output(
                [host.python, scanner, name, "urllib_by_proxy literal"],
                cwd=host.project,
                env=env | host.env | host.scanner_env,
                **host.identity(),
            )
            result = Run(**pickle.loads(out))
            for place in ("https.urllib.test", "192.0.2.2", "odd.test"):
                assert [seen.value for seen in result.to(place)] == [b"parcel"]
