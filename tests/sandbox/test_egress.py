"""The egress gate, for names. Each resolves to loopback here, so nothing leaves the machine."""

import socket
import sys
import threading

import pytest

from frisk_sandbox.session import open_session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the gate needs Linux")

CLIENT = """
import socket, sys
host, port = input().split()
try:
    print(socket.create_connection((host, int(port)), 20).recv(100).decode())
except OSError as error:
    print(type(error).__name__)
"""


@pytest.mark.parametrize(
    ("allowed", "host", "said", "blocked"),
    [
        (["db.acme.test", "127.0.0.1"], "db.acme.test", "ready", ""),
        (["*.acme.test", "127.0.0.1"], "db.acme.test", "ready", ""),
        (["*", "127.0.0.1"], "db.acme.test", "ready", ""),
        (["db.acme.test"], "db.acme.test", "ConnectionResetError", "127.0.0.1:PORT"),
        (["*"], "db.acme.test", "ConnectionResetError", "127.0.0.1:PORT"),
        (
            ["db.acme.test:1", "127.0.0.1"],
            "db.acme.test",
            "ConnectionRefusedError",
            "db.acme.test:PORT",
        ),
        (["*.acme.test", "127.0.0.1"], "db.notacme.test", "gaierror", "db.notacme.test"),
        (["*"], "10.9.8.7", "ConnectionRefusedError", "10.9.8.7:PORT"),
    ],
)
def test_a_name_must_be_allowed_and_so_must_a_private_address_behind_it(
    monkeypatch, tmp_path, allowed, host, said, blocked
):
    resolve, connect, looked_up = socket.getaddrinfo, socket.create_connection, []

    def to_loopback(name, port, *more, flags=0, **options):
        if not flags and name not in ("127.0.0.1", "localhost"):
            looked_up.append(name)
            name = "127.0.0.1"
        return resolve(name, port, *more, flags=flags, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    with open_session([sys.executable, "-c", CLIENT], cwd=tmp_path) as session:
        session.add_egress_gate(allowed)
        # The service starts late, so the gate has to open its port on demand.
        with session.spawn() as process, socket.create_server(("127.0.0.1", 0)) as service:
            port = service.getsockname()[1]

            def greet():
                with service.accept()[0] as connection:
                    connection.sendall(b"ready")

            greeter = threading.Thread(target=greet)
            greeter.start()
            output = process.communicate(f"{host} {port}\n".encode(), 60)[0]
            if greeter.is_alive():
                with connect(("127.0.0.1", port)):
                    greeter.join()
        refused = [
            c.reason.rpartition(": ")[2] for c in session.coverage() if "blocked" in c.reason
        ]
    assert (output.decode().strip(), refused) == (
        said,
        [blocked.replace("PORT", str(port))] * bool(blocked),
    )
    assert set(looked_up) <= {"db.acme.test"}
