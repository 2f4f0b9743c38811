"""`frisk login` and `frisk logout`, against the SDK's own OAuth server and against hostile ones."""

import json
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import httpx2
import pytest
import trustme

from tests.fixtures import oauth_server

BROWSER = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1]).read()"


@pytest.fixture(autouse=True)
def _own_account(frisk, tmp_path):
    """Give frisk a home of its own, no keyring, and a browser that consents at once."""
    (tmp_path / "browser.py").write_text(BROWSER)
    frisk.home = tmp_path / "home"
    frisk.env |= {
        "HOME": str(frisk.home),
        "XDG_DATA_HOME": str(frisk.home / "data"),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        "BROWSER": f"{sys.executable} {tmp_path / 'browser.py'} %s",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture
def server():
    with oauth_server.serving() as accounts:
        yield accounts


def holders(root, texts):
    files = (path for path in root.rglob("*") if path.is_file())
    return [path for path in files if any(text.encode() in path.read_bytes() for text in texts)]


def saved(frisk):
    return list(frisk.home.rglob("*.token"))


def test_a_login_is_used_refreshed_and_ended_and_no_token_leaves_the_store(frisk, server, tmp_path):
    before = frisk.json("scan", server.url)
    assert (before.verdict, before.rules) == ("inconclusive", set())
    assert "run `frisk login` on this URL" in before.failure

    server.lifetime = 6
    runs = [frisk("login", server.url)]
    assert (runs[0].returncode, "only you can read" in runs[0].stdout) == (0, True)
    server.lifetime = 3600
    runs.append(frisk.json("scan", "--save", "listing.json", server.url))
    assert runs[-1].verdict == "pass"

    time.sleep(max(0, server.access[server.issued[0]].expires_at - time.time() + 1))
    runs.append(frisk.json("verify", server.url))
    assert (runs[-1].verdict, server.refreshes) == ("pass", 1)

    # The server may also drop a token before its time.
    server.access.clear()
    runs.append(frisk.json("verify", server.url + "/"))
    runs.append(frisk.json("audit", "--url", server.url))
    runs.append(frisk.json("check-http", server.url))
    assert [run.failure for run in runs[-2:]] == ["", ""]
    assert server.refreshes == 2

    (store,) = saved(frisk)
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
    assert holders(tmp_path, server.issued) == [store]
    runs.append(frisk("logout", server.url))
    assert "revoked" in runs[-1].stdout
    assert (server.refresh, holders(tmp_path, server.issued)) == ({}, [])
    assert not [
        token for token in server.issued for run in runs if token in run.stdout + run.stderr
    ]
    assert frisk.json("scan", server.url).verdict == "inconclusive"
    assert "no login" in frisk("logout", server.url).stdout


def test_a_login_and_a_scan_work_over_tls_with_a_trusted_certificate_only(frisk, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "server.pem"
    )
    with oauth_server.serving(str(tmp_path / "server.pem")) as server:
        assert "certificate is not trusted" in frisk("login", server.url).stderr
        assert "certificate is not trusted" in frisk.json("scan", server.url).failure
        trusting = {"env": {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}}
        assert frisk("login", server.url, **trusting).returncode == 0
        assert frisk.json("scan", server.url, **trusting).verdict == "pass"


def test_without_a_browser_the_address_is_printed(frisk, server):
    with frisk.start("login", "--no-browser", server.url) as process:
        address = next(line.strip() for line in process.stderr if "http://" in line)
        assert parse_qs(address)["code_challenge_method"] == ["S256"]
        assert server.issued == []
        httpx2.get(address, follow_redirects=True, trust_env=False)
        assert "Logged in" in process.stdout.read()


@pytest.mark.parametrize(
    ("backend", "place"),
    [("tests.fixtures.file_keyring.Keyring", "vault"), ("keyring.backends.null.Keyring", "logins")],
)
def test_a_keyring_that_works_holds_the_tokens(frisk, server, tmp_path, backend, place):
    (tmp_path / "vault").mkdir()
    env = {
        "PYTHON_KEYRING_BACKEND": backend,
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "VAULT": str(tmp_path / "vault"),
    }
    assert ("system keyring" in frisk("login", server.url, env=env).stdout) == (place == "vault")
    assert [path.parent.name for path in holders(tmp_path, server.issued)] == [place]
    assert frisk.json("scan", server.url, env=env).verdict == "pass"
    assert ("keyring is locked" in frisk.json("scan", server.url).failure) == (place == "vault")
    frisk("logout", server.url, env=env)
    assert holders(tmp_path, server.issued) == []


def test_runs_at_once_use_a_refresh_token_only_once(frisk, server):
    frisk("login", server.url)
    server.access.clear()
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda _: frisk.json("scan", "--no-lock", server.url), range(3))
    assert ([run.verdict for run in runs], server.refreshes) == (["pass"] * 3, 1)


def test_a_declined_login_keeps_the_old_one_and_a_dead_one_says_what_to_do(frisk, server):
    frisk("login", server.url)
    server.is_declining = True
    declined = frisk("login", server.url)
    assert (declined.returncode, "can't log in" in declined.stderr) == (3, True)
    assert frisk.json("scan", server.url).verdict == "pass"
    server.access.clear()
    server.refresh.clear()
    assert "Run `frisk login` on the URL again" in frisk.json("scan", server.url).failure
    saved(frisk)[0].write_text("{")
    assert "is damaged" in frisk.json("scan", server.url).failure
    assert (frisk("logout", server.url).returncode, saved(frisk)) == (0, [])


def test_a_login_with_too_few_scopes_names_those_to_ask_for(frisk, server):
    frisk("login", "--scope", "profile", server.url)
    advice = "frisk login --scope profile --scope notes:read"
    assert advice in frisk.json("scan", server.url).failure
    frisk(*advice.split()[1:], server.url)
    assert frisk.json("scan", server.url).verdict == "pass"


@contextmanager
def publishing(challenge="{base}/prm", resource=(), issuer=()):
    """Serve metadata with some fields changed, and yield the URL and the requests received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            received.append((self.path, self.headers.get("Authorization"), body))
            endpoints = {
                f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token")
            }
            document = {
                "/prm": {
                    "resource": f"{base}/mcp",
                    "authorization_servers": [base],
                    **dict(resource),
                },
                "/.well-known/oauth-authorization-server": {
                    "issuer": base,
                    "code_challenge_methods_supported": ["S256"],
                    **endpoints,
                    **dict(issuer),
                },
                "/token": {"access_token": "machineword", "token_type": "Bearer"},
            }.get(self.path)
            self.send_response(200 if document else 401 if "mcp" in self.path else 404)
            named = challenge.format(base=base)
            self.send_header("WWW-Authenticate", f'Bearer resource_metadata="{named}"')
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{base}/mcp", received
        finally:
            server.shutdown()


UNSAFE, MALFORMED = "oauth-unsafe-address", "oauth-malformed-metadata"


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"challenge": "file:///etc/hostname"}, UNSAFE),
        ({"issuer": {"authorization_endpoint": "calculator:open"}}, UNSAFE),
        ({"issuer": {"authorization_endpoint": "http://127.0.0.1:9/$(true)"}}, UNSAFE),
        ({"issuer": {"revocation_endpoint": "javascript:void(0)"}}, UNSAFE),
        ({"resource": {"authorization_servers": "a string"}}, MALFORMED),
        ({"issuer": {"token_endpoint": 7}}, MALFORMED),
    ],
)
def test_bad_metadata_is_reported_by_a_scan_and_refused_by_a_login(frisk, tmp_path, changes, rule):
    (tmp_path / "browser.py").write_text(f"open({str(tmp_path / 'opened')!r}, 'w')")
    with publishing(**changes) as (url, _):
        scan, login = frisk.json("scan", url), frisk("login", "--client-id", "me", url)
    assert (scan.rules, scan.verdict) == ({rule}, "fail" if rule == UNSAFE else "inconclusive")
    assert (login.returncode, rule in login.stderr) == (3, True)
    assert (saved(frisk), (tmp_path / "opened").exists()) == ([], False)


def test_client_credentials_need_no_browser_and_the_token_goes_only_to_its_own_url(frisk):
    secret = {"env": {"FRISK_CLIENT_SECRET": "hushword"}}
    flags = ("--client-credentials", "--client-id", "ci")
    with publishing() as (url, received), publishing() as (other, elsewhere):
        assert "FRISK_CLIENT_SECRET" in frisk("login", *flags, url).stderr
        assert frisk("login", *flags, url, **secret).returncode == 0
        assert b"grant_type=client_credentials" in received[-1][2]
        entries = {"same host": {"url": url + "2"}, "other": {"url": other}}
        entries["fronted"] = {"url": url, "headers": {"Host": "other.invalid"}}
        frisk("scan", "--config", frisk.write("mcp.json", {"mcpServers": entries}))
        assert "machineword" not in str(received + elsewhere)
        frisk("scan", url)
        assert {path for path, header, _ in received if header == "Bearer machineword"} == {"/mcp"}


def test_a_client_secret_goes_to_another_host_only_if_the_user_names_it(frisk):
    secret = {"env": {"FRISK_CLIENT_SECRET": "hushword"}}
    flags = ("--client-credentials", "--client-id", "ci")
    with publishing() as (other, received):
        issuer = other.removesuffix("/mcp")
        with publishing(resource={"authorization_servers": [issuer]}) as (url, _):
            assert "name that address with --issuer" in frisk("login", *flags, url, **secret).stderr
            assert "/token" not in str(received)
            assert frisk("login", *flags, "--issuer", issuer, url, **secret).returncode == 0
