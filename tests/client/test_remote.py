import json
import socket

import pytest

from frisk_client import list_remote
from frisk_client.origin import Origin
from frisk_core.model import FriskError
from tests.client.support import AWKWARD, failure, listed, problems, serving
from tests.fixtures.awkward_server import ADD

TOKEN = "opensesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
both = pytest.mark.parametrize("flag", ["--http", "--sse"])


def requests_in(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def remote(*modes, headers=BEARER, transport="auto", suffix=""):
    with serving(*AWKWARD, *modes) as url:
        return list_remote(Origin(url + suffix, headers), transport=transport, timeout=30)


@both
def test_a_token_is_sent(flag):
    listing = remote(flag, f"token={TOKEN}")
    assert (listing.inventory.tools, problems(listing)) == ((ADD,), [])


@pytest.mark.parametrize("mode", ["token=another", "status=403"])
@pytest.mark.parametrize(("flag", "transport"), [("--http", "auto"), ("--sse", "sse")])
def test_authentication_required(mode, flag, transport):
    listing = remote(flag, mode, transport=transport)
    reason = failure(listing, "handshake")
    assert reason.startswith("authentication required")
    assert "FRISK_AUTH_TOKEN" in reason and "--auth-env" in reason
    assert not listing.started


@pytest.mark.parametrize(
    ("flag", "mode", "transport"),
    [("--http", "redirect", "auto"), ("--sse", "redirect", "sse"), ("--sse", "endpoint", "auto")],
)
def test_another_origin_is_never_contacted(tmp_path, flag, mode, transport):
    log = tmp_path / "log"
    with serving(*AWKWARD, flag, f"log={log}") as elsewhere:
        listing = remote(flag, f"{mode}={elsewhere}", transport=transport)
    assert f"{mode} to another origin" in failure(listing, "handshake")
    assert not log.exists()


@both
def test_a_redirect_within_the_origin_is_followed(flag):
    assert remote(flag, "redirect=/moved", f"token={TOKEN}").inventory.tools == (ADD,)


def test_a_redirect_loop_ends():
    assert "more than 5 times" in failure(remote("--http", "redirect=/mcp"), "handshake")


def test_no_secret_is_in_a_reason():
    listing = remote("--http", "echo-request", suffix="/path-key-1234?k=query%20key")
    reason = failure(listing, "tools/list")
    assert "HTTP 500" in reason and "/mcp/" in reason
    assert not any(part in reason for part in (TOKEN, "path-key", "query"))


def test_a_legacy_session_is_kept_and_ended_under_a_neutral_name(tmp_path):
    remote("--http", "version=2025-06-18", f"log={tmp_path / 'log'}")
    _probe, hello, *later = requests = requests_in(tmp_path / "log")
    assert hello["body"]["method"] == "initialize"
    assert later[0]["body"]["method"] == "notifications/initialized"
    assert later[-1]["verb"] == "DELETE"
    carried = {
        (r["headers"]["Mcp-Session-Id"], r["headers"]["MCP-Protocol-Version"]) for r in later
    }
    assert carried == {("s1", "2025-06-18")}
    assert "frisk" not in json.dumps(requests).lower()


def test_a_reply_is_fetched_after_its_stream_closed_early():
    listing = remote("--http", "resume")
    assert (listing.inventory.tools, problems(listing)) == ((ADD,), [])


@pytest.mark.parametrize(("flag", "transport"), [("--http", "sse"), ("--sse", "http")])
def test_a_named_transport_does_not_fall_back(flag, transport):
    assert "HTTP 405" in failure(remote(flag, transport=transport), "handshake")


@pytest.mark.parametrize(
    ("status", "cause"), [(200, "no MCP reply"), (404, "HTTP 404"), (503, "HTTP 503")]
)
def test_a_url_that_is_no_mcp_server(status, cause):
    assert cause in failure(remote("--http", f"status={status}"), "handshake")


def test_nothing_listening():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://me:{TOKEN}@127.0.0.1:{held.getsockname()[1]}/mcp"
        reason = failure(list_remote(Origin(url, {}), timeout=30), "handshake")
    assert "could not connect: Connection refused" in reason and TOKEN not in reason


def test_https_to_a_plain_server():
    with serving(*AWKWARD, "--http") as url:
        listing = list_remote(Origin(url.replace("http:", "https:"), {}), timeout=30)
    assert "TLS handshake failed" in failure(listing, "handshake")


def test_a_proxy_is_not_used_for_loopback(monkeypatch, tmp_path):
    with serving(*AWKWARD, "--http", f"log={tmp_path / 'log'}") as proxy:
        monkeypatch.setenv("http_proxy", proxy.removesuffix("/mcp"))
        monkeypatch.setenv("no_proxy", "")
        assert remote("--http").started
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize("unused", ["socks5://127.0.0.1:9", "socks4://127.0.0.1:9"])
def test_a_proxy_that_is_not_needed_breaks_nothing(monkeypatch, unused):
    with serving(*AWKWARD, "--http") as proxy:
        monkeypatch.setenv("http_proxy", proxy.removesuffix("/mcp"))
        monkeypatch.setenv("all_proxy", unused)
        monkeypatch.setenv("no_proxy", "")
        assert list_remote(Origin("http://host.invalid/mcp", {}), timeout=30).started


@pytest.mark.parametrize(
    ("via", "mode", "phase"),
    [
        ("json", "hang", "handshake"),
        ("stream", "chatter", "tools/list"),
        ("sse", "hang-on-list", "tools/list"),
    ],
)
def test_the_deadline_holds(via, mode, phase):
    assert "timed out after 3 s" in failure(listed(mode, via=via, timeout=3), phase)


@pytest.mark.parametrize(
    ("url", "headers", "transport"),
    [
        (f"ftp://{TOKEN}.invalid", {}, "auto"),
        (f"http://host.invalid:{TOKEN}", {}, "auto"),
        ("http://host.invalid:99999", {}, "auto"),
        ("http://host.invalid", {"Authorization": f"{TOKEN}\nX: y"}, "auto"),
        ("http://host.invalid", {f"Bearer {TOKEN}": "x"}, "auto"),
        ("http://host.invalid", {}, "pigeon"),
    ],
)
def test_unusable_input_is_refused_without_being_quoted(url, headers, transport):
    with pytest.raises(FriskError) as refusal:
        list_remote(Origin(url, headers), transport=transport, timeout=30)
    assert TOKEN not in str(refusal.value)
