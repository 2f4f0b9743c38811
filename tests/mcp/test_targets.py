"""Lock keys hold no secret, and are the same on every machine."""

import pytest

from frisk_core.secrets.masking import secrets_of
from frisk_mcp.servers import LocalServer, RemoteServer, SavedListing
from frisk_mcp.targets import describe_server, given_secrets, lock_key


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "someone"
    (home / "project").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/opt/tools/bin")
    monkeypatch.chdir(home / "project")
    return home


@pytest.mark.parametrize(
    ("command", "key"),
    [
        ("python ./server.py", "python server.py"),
        ("{home}/.pyenv/bin/python {home}/project/server.py", "python server.py"),
        (
            "node {home}/tools/index.js --root={home}/notes",
            "node '~/tools/index.js' '--root=~/notes'",
        ),
        ("/opt/tools/bin/notes-server", "notes-server"),
        ("{home}/project/notes-server", "./notes-server"),
        ("/srv/a/server /srv/data", "/srv/a/server /srv/data"),
        ("server --api-key plum-tree-4", "server --api-key REDACTED"),
        ("server postgres://app:plum-tree-4@db.test/x", "server postgres://REDACTED@db.test/x"),
    ],
)
def test_a_command(home, command, key):
    server = LocalServer(tuple(command.format(home=home).split()))
    assert lock_key(describe_server(server)) == key


def test_the_users_name_stays_out_when_run_from_above_the_home(home, monkeypatch):
    monkeypatch.chdir(home.parent)
    assert lock_key(describe_server(SavedListing(f"{home}/tools.json"))) == "~/tools.json"


def test_a_url_loses_its_secrets_and_they_are_watched_for():
    server = RemoteServer("https://app:plum%2Ftree@mcp.test/v1?team=7&token=fig-leaf-88")
    assert lock_key(describe_server(server)) == "https://REDACTED@mcp.test/v1?team=7&token=REDACTED"
    assert {"plum/tree", "fig-leaf-88"} <= set(secrets_of(given_secrets(server)))
