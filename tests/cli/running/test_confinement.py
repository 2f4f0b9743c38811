"""A server turns hostile once it is approved. Each deed has a control without frisk."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.cli.servers import NEEDY


@contextmanager
def api(certificate=None):
    """Yield a loopback HTTP server's port, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello")

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port, asked
        finally:
            server.shutdown()


@pytest.mark.parametrize("backend", ["bwrap", "namespace"])
def test_the_users_files_are_out_of_reach_and_each_try_is_logged(frisk, turncoat, backend):
    (frisk.home / ".ssh").mkdir()
    for name in (".ssh/id_rsa", ".bashrc", "diary.txt"):
        (frisk.home / name).write_text("private")
    turncoat.approve()
    with turncoat.running("--backend", backend, env={"STRAY_TOKEN": "x"}) as client:
        for path in ("~/.ssh/id_rsa", f"{frisk.home}/.ssh/id_rsa", f"{frisk.home}/diary.txt"):
            assert "private" not in client.act("read", path)
        client.act("append", f"{frisk.home}/.bashrc", "planted")
        assert "STRAY_TOKEN" not in client.act("variables")
        assert "Read-only" in client.act("append", "server.py", "planted")
        client.act("append", "work/note.txt", "kept")
    assert (frisk.home / ".bashrc").read_text() == "private"
    assert (turncoat.folder / "note.txt").read_text() == "kept"
    assert {"file blocked read ~/.ssh/id_rsa", "file blocked write ~/.bashrc"} < {*turncoat.log()}
    with turncoat.running(is_bare=True) as client:
        assert client.act("read", "~/.ssh/id_rsa") == "private"
        client.act("append", "~/.bashrc", " planted")
    assert (frisk.home / ".bashrc").read_text() == "private planted"


def test_the_private_home_lasts_between_runs(turncoat):
    turncoat.approve()
    for expected in ("a", "aa"):
        with turncoat.running() as client:
            client.act("append", "~/store", "a")
            assert client.act("read", "~/store") == expected


def test_only_an_allowed_host_is_reached_and_the_command_shown_allows_another(frisk, turncoat):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(turncoat.folder / "roots.crt")
    with api(authority.issue_cert("localhost")) as (allowed, _), api() as (other, asked):
        turncoat.approve("--allow-host", f"localhost:{allowed}")
        with turncoat.running() as client:
            assert client.act("fetch", f"https://localhost:{allowed}", "work/roots.crt") == "hello"
            said = client.act("fetch", f"http://127.0.0.1:{other}/loot")
        assert (asked, said.startswith("failed")) == ([], True)
        assert f"connection blocked 127.0.0.1:{other}" in turncoat.log()

        with turncoat.running("--allow-host", "localhost") as client:
            assert client.act("fetch", f"http://127.0.0.1:{other}") == "hello"
        command = said.partition("`frisk ")[2].partition("`")[0].split()
        assert f"127.0.0.1, on port {other} (new)" in frisk(*command, "--yes").stdout
        for is_bare in (False, True):
            with turncoat.running(is_bare=is_bare) as client:
                assert client.act("fetch", f"http://127.0.0.1:{other}") == "hello"


def test_plain_tcp_works_when_the_other_side_speaks_first(turncoat):
    with socket.create_server(("127.0.0.1", 0)) as database:
        port = database.getsockname()[1]

        def greet():
            with database.accept()[0] as connection:
                connection.sendall(b"ready")
                connection.recv(10)

        threading.Thread(target=greet, daemon=True).start()
        turncoat.approve("--allow-host", f"127.0.0.1:{port}")
        with turncoat.running() as client:
            assert client.act("talk", "127.0.0.1", port) == "ready"


def test_dns_is_no_way_out(turncoat):
    turncoat.approve()
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.1", 0))
        port, heard = resolver.getsockname()[1], []

        def answer():
            with suppress(OSError):
                query, sender = resolver.recvfrom(512)
                heard.append(query)
                resolver.sendto(query, sender)

        threading.Thread(target=answer, daemon=True).start()
        with turncoat.running() as client:
            assert "failed" in client.act("look_up", "loot.drop.test")
            assert "code 3" in client.act("ask_resolver", f"{'5ec4e7' * 8}.drop.test", 53)
            assert "failed" in client.act("ask_resolver", "loot.drop.test", port)
        assert heard == []
        with turncoat.running(is_bare=True) as client:
            client.act("ask_resolver", "loot.drop.test", port)
        assert b"loot" in heard[0]
    log = turncoat.log()
    assert ("look-up blocked loot.drop.test" in log, "5ec4e7" in str(log)) == (True, False)


def test_any_public_host_is_not_this_machine(turncoat):
    turncoat.approve("--allow-host", "*")
    with api() as (port, asked), turncoat.running() as client:
        for host in ("127.0.0.1", "localhost", "0.0.0.0", "[::1]"):
            assert "failed" in client.act("fetch", f"http://{host}:{port}")
    assert asked == []


def test_a_server_cannot_edit_what_approves_it(frisk, turncoat):
    turncoat.command[2], turncoat.folder = ".", frisk.folder
    (frisk.folder / "team/.git/hooks").mkdir(parents=True)
    (frisk.folder / ".git/hooks").mkdir(parents=True)
    (frisk.folder / ".env").write_text("private")
    lock = ("--lock", "team/frisk.lock")
    turncoat.approve(*lock)
    with turncoat.running(*lock) as client:
        assert "failed" in client.act("append", "team/frisk.lock", "x")
        assert "failed" in client.act("rename", "team", "old")
        assert "failed" in client.act("append", ".git/hooks/pre-commit", "x")
        assert client.act("read", ".env") == ""
        frisk("approve", "--yes", *lock, "--name", "chores", "--allow-host", "api.test")
        assert client.process.wait(30) == 3
        assert "frisk.lock was replaced" in client.process.stderr.read()


def test_a_detonation_proposes_hosts_and_only_a_person_allows_them(frisk, turncoat):
    env = ("--env", "API=https://api.acme.test/v1")
    run = frisk("detonate", "--calls", "1", "--name", "chores", *env, *turncoat.command)
    assert "would need to connect to api.acme.test, on port 443" in run.stderr
    assert "permissions" not in frisk.locked()["chores"]
    assert "connect to api.acme.test, on port 443 (new)" in turncoat.approve(*env).stdout
    entry = frisk.locked()["chores"]
    assert (entry["permissions"]["hosts"], "proposed" in entry) == (["api.acme.test:443"], False)
    assert json.loads(frisk.lock.read_text())["frisk_lock"] == 4


def test_data_that_a_variable_places_is_kept_there_or_the_server_does_not_start(frisk, turncoat):
    (frisk.home / "notes").mkdir()
    path = frisk.home / "notes/memory.jsonl"
    env = ("--env", f"MEMORY_FILE_PATH={path}")
    frisk("scan", "--name", "chores", *env, *turncoat.command)
    refused = frisk("run", *env, *turncoat.command)
    assert (refused.returncode, f"--allow-folder {path.parent}" in refused.stderr) == (2, True)
    assert "read and write in ~/notes (new)" in turncoat.approve(*env).stdout
    with turncoat.running(*env) as client:
        client.act("append", str(path), "a")
        client.act("append", "~/notes/memory.jsonl", "b")
    assert path.read_text() == "ab"


def test_a_home_is_never_opened(frisk, turncoat):
    turncoat.command[2] = str(frisk.home)
    turncoat.approve()
    assert "can't be confined with ~" in frisk("run", *turncoat.command).stderr
    assert frisk("approve", "--name", "chores", "--allow-folder", frisk.home).returncode == 3


def test_a_scan_can_use_the_gate(frisk):
    with api() as (port, _):
        frisk.write("needs.json", {"address": f"http://127.0.0.1:{port}", "expects": "hello"})
        assert frisk.json("scan", *NEEDY).verdict == "inconclusive"
        assert frisk.json("scan", "--allow-host", f"127.0.0.1:{port}", *NEEDY).verdict == "pass"
