"""`frisk check-http`, against loopback servers with each flaw and without it."""

import json
import socket
import sys
import time
from contextlib import suppress

import pytest
from click.testing import CliRunner

from frisk_cli.commands.check_http import command
from frisk_client.http_checks import addresses, client, ssrf
from frisk_core.model import FriskError
from tests.core.schemas import validator
from tests.fixtures import http_sdk_server
from tests.fixtures.http_flaws import PUBLIC, SERVER_TEXT, public_page, serving

ERAS = pytest.mark.parametrize("era", ["stateless", "stateful"])
NEEDS_PUBLIC = pytest.mark.skipif(sys.platform == "darwin", reason=f"macOS has no {PUBLIC}")
FETCH = ("--fetch-tool", "fetch", "--settle", "0")
REDIRECT = ("--callback-host", PUBLIC, "--redirect-target", "127.0.0.1")
HEADERS = ("host-header", "origin-header", "origin-null")
QUESTION = {"resultType": "input_required"}
TOKEN = "quokka-7c1e55d0"


@pytest.fixture(autouse=True)
def _clean_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("FRISK_AUTH_TOKEN", "MCP_SSRF_CHECK_BEARER"):
        monkeypatch.delenv(name, raising=False)


def invoke(*arguments, env=None):
    return CliRunner().invoke(
        command, ["--timeout", "120", *arguments], env=env, standalone_mode=False
    )


def check(*arguments, env=None):
    run = invoke("--format", "json", *arguments, env=env)
    assert run.exception is None
    assert SERVER_TEXT not in run.output
    run.report, run.code = json.loads(run.stdout), run.return_value
    run.outcomes = {row["check"]: row["outcome"] for row in run.report["checks"]}
    run.evidence = {row["check"]: row["evidence"] for row in run.report["checks"]}
    run.rules = {finding["rule"] for finding in run.report["findings"]}
    run.coverage = {entry["check"]: entry["status"] for entry in run.report["coverage"]}
    return run


def having(run, outcome):
    return {name for name, its in run.outcomes.items() if its == outcome}


def answers(status, when=lambda request: True, **reply):
    return lambda request: when(request) and (request.reply(status, **reply) or True)


def is_call(request):
    return request.message.get("method") == "tools/call"


@ERAS
@pytest.mark.parametrize("streams", [False, True])
def test_a_sound_server_passes(era, streams):
    with serving(eras=(era,), streams=streams) as server:
        run = check(server.url, *FETCH)
    sessions = {"session-binding"} if era == "stateful" else set()
    assert having(run, "pass") == {"baseline", *HEADERS, "tool-url-ssrf", *sessions}
    assert (run.code, run.rules, server.live) == (0, set(), set())
    assert run.report["protocol"] == {"stateless": "2026-07-28", "stateful": "2025-06-18"}[era]
    validator("report").validate(run.report)


@pytest.mark.parametrize(
    ("era", "flaw", "failed", "rule", "code"),
    [
        *(
            (era, *case)
            for era in ("stateless", "stateful")
            for case in [
                ("host", "host-header", "http-any-host", 2),
                ("origin", "origin-header", "http-any-origin", 2),
                ("null", "origin-null", "http-null-origin", 0),
            ]
        ),
        ("stateful", "unissued", "session-binding", "http-unissued-session", 2),
        ("stateful", "ended", "session-binding", "http-ended-session", 1),
    ],
)
def test_a_flaw_in_either_era_fails_its_check_alone(era, flaw, failed, rule, code):
    with serving(flaws=(f"{era}:{flaw}",)) as server:
        run = check("--url", server.url)
        other = check(server.url, "--lifecycle", ({"stateless", "stateful"} - {era}).pop())
    assert (having(run, "fail"), run.rules, run.code) == ({failed}, {rule}, code)
    assert (other.rules, other.code, server.live) == (set(), 0, set())


@ERAS
@pytest.mark.parametrize(("guard", "stopped"), [("none", 0), ("strings", 3)])
def test_the_spellings_that_get_past_a_guard_are_named(era, guard, stopped):
    with serving(eras=(era,), guard=guard) as server:
        run = check(server.url, *FETCH)
    sent = [host for host in addresses.SPELLINGS if f"//{host}:" in str(server.calls())]
    assert len(sent) >= 7
    expected = [host for host in addresses.SPELLINGS[stopped:] if host in sent]
    assert run.evidence["tool-url-ssrf"].partition(" as ")[2].split(", ") == expected
    assert [(f["rule"], f["item"]) for f in run.report["findings"]] == [
        ("http-fetches-loopback", "tool:fetch")
    ]


@NEEDS_PUBLIC
@ERAS
@pytest.mark.parametrize(
    ("guard", "outcome", "rules"),
    [
        ("resolving", "pass", set()),
        ("first-hop", "fail", {"http-follows-redirect"}),
        ("none", "inconclusive", {"http-fetches-loopback"}),
    ],
)
def test_the_redirect(era, guard, outcome, rules):
    with serving(eras=(era,), guard=guard) as server:
        run = check(server.url, *FETCH, *REDIRECT)
    assert (run.outcomes["tool-redirect"], run.rules) == (outcome, rules)


def test_a_redirect_whose_first_hop_is_refused_is_inconclusive():
    with serving() as server:
        run = check(server.url, *FETCH, "--redirect-target", "127.0.0.1")
    assert (having(run, "inconclusive"), run.code) == ({"tool-redirect"}, 3)


@NEEDS_PUBLIC
def test_the_control_url_tells_a_refusal_from_a_wrong_call():
    with serving(guard="invalid-params") as server, public_page() as page:
        unproven, proven = (
            check(server.url, *FETCH),
            check(server.url, *FETCH, "--control-url", page),
        )
        broken = check(server.url, *FETCH, "--control-url", server.url)
    assert (having(unproven, "inconclusive"), unproven.code) == ({"tool-url-ssrf"}, 3)
    assert (proven.outcomes["tool-wiring"], proven.code) == ("pass", 0)
    assert having(broken, "inconclusive") == {"tool-wiring", "tool-url-ssrf"}


@pytest.mark.parametrize(
    ("settings", "arguments", "advice"),
    [
        ({}, ("--fetch-tool", "fetsh"), "--fetch-tool"),
        ({}, ("--url-argument", "uri"), "--url-argument"),
        ({"required": ("url", "depth")}, (), "--argument"),
        ({"guard": "pretends"}, (), "container"),
        ({"intercept": answers(500, is_call)}, (), "HTTP 500"),
        ({"intercept": answers(429, is_call)}, (), "HTTP 429"),
        ({"intercept": answers(200, is_call, result=QUESTION)}, (), "no MCP reply"),
        ({"intercept": is_call}, (), "connection broke"),
    ],
)
def test_a_tool_that_never_judged_the_url_is_no_pass(settings, arguments, advice):
    with serving(**settings) as server:
        run = check(server.url, *FETCH, *arguments, "--fail-on", "critical")
    assert (having(run, "inconclusive"), run.code) == ({"tool-url-ssrf"}, 3)
    assert advice in run.evidence["tool-url-ssrf"]


def test_other_arguments_reach_the_tool():
    with serving(required=("url", "depth", "as"), guard="none") as server:
        run = check(server.url, *FETCH, "--argument", "depth=2", "--argument", "as=text")
    assert run.rules == {"http-fetches-loopback"}
    assert {(call["depth"], call["as"]) for call in server.calls()} == {(2, "text")}


def test_a_spelling_that_would_miss_the_listener_is_not_sent(monkeypatch):
    with serving() as server:
        run = check(server.url, *FETCH, "--no-ipv6")
    assert (run.code, run.coverage["tool-url-ssrf"]) == (0, "degraded")
    assert "[::1]" not in str(server.calls())
    monkeypatch.setattr(client, "_is_local", lambda connection: False)
    with serving() as server:
        run = check(server.url, *FETCH)
    assert (run.code, server.calls()) == (3, [])
    assert "another machine" in run.evidence["tool-url-ssrf"]


@pytest.mark.parametrize("status", [302, 429, 500])
def test_a_forged_header_must_be_served_or_refused(status):
    with serving(intercept=answers(status, lambda request: request.headers["Origin"])) as server:
        run = check(server.url)
    assert (having(run, "inconclusive"), run.code) == ({"origin-header", "origin-null"}, 3)


@pytest.mark.parametrize(
    ("settings", "outcome", "status"),
    [
        ({"has_sessions": False}, "skipped", "skipped"),
        ({"can_delete": False}, "pass", "degraded"),
        ({"intercept": answers(500, lambda r: r.command == "DELETE")}, "inconclusive", "failed"),
        (
            {"intercept": answers(404, lambda r: r.headers["Mcp-Session-Id"])},
            "inconclusive",
            "failed",
        ),
    ],
)
def test_sessions_that_cannot_be_fully_tried(settings, outcome, status):
    with serving(**settings) as server:
        run = check(server.url)
    assert (run.outcomes["session-binding"], run.coverage["session-binding"]) == (outcome, status)


def test_skipped_checks_send_nothing_and_no_scan_is_claimed():
    with serving(flaws=("host", "origin", "null", "unissued"), guard="none") as server:
        run = check(
            server.url, *FETCH, "--skip", "host,origin, origin-null", "--skip", "session,ssrf"
        )
        screen = invoke(server.url).stdout
    assert (having(run, "pass"), run.code, server.calls()) == ({"baseline"}, 0, [])
    assert run.coverage == {
        **dict.fromkeys([*run.outcomes, "definitions"], "skipped"),
        "baseline": "ran",
    }
    assert "1 of 5 checks passed" in screen
    assert "0 definitions" not in screen


def test_neither_a_redirect_nor_a_proxy_is_followed():
    with serving() as other:
        proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), other.url[:-4])
        with serving(intercept=answers(307, headers={"Location": other.url})) as server:
            run = check(server.url, env={**proxies, "NO_PROXY": "", "no_proxy": ""})
    assert (run.code, other.requests, len(server.requests)) == (3, [], 2)
    assert having(run, "skipped") == set(run.outcomes) - {"baseline"}
    assert "final URL" in run.evidence["baseline"]


def test_a_stream_that_never_answers_is_given_up():
    def trickle(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            while request.wfile.write(b": wait\n\n"):
                time.sleep(0.02)
        return True

    with serving(intercept=trickle) as server:
        run = check(server.url, "--timeout", "0.2")
    assert (run.code, "--timeout" in run.evidence["baseline"]) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (("--bearer", TOKEN), {"FRISK_AUTH_TOKEN": "stale"}),
        (("--auth-env", "MINE"), {"MINE": TOKEN}),
        ((), {"FRISK_AUTH_TOKEN": TOKEN}),
        ((), {"MCP_SSRF_CHECK_BEARER": TOKEN}),
        (("--header", f"Authorization=Bearer {TOKEN}"), {"FRISK_AUTH_TOKEN": "stale"}),
        (("--header-env", "Authorization=MINE"), {"MINE": f"Bearer {TOKEN}"}),
    ],
)
def test_a_token_reaches_the_server_and_no_output(arguments, env, tmp_path):
    copies = ("--json-out", "report.json", "--markdown-out", "report.md")
    with serving(token=TOKEN, flaws=("host",)) as server:
        run = check(f"{server.url}?api_key={TOKEN}", *arguments, *copies, env=env)
    assert run.rules == {"http-any-host"}
    saved, table = (tmp_path / "report.json").read_text(), (tmp_path / "report.md").read_text()
    assert json.loads(saved) == run.report
    assert "| fail | host-header |" in table
    assert TOKEN not in run.output + table


def test_a_missing_token_is_explained():
    with serving(token=TOKEN) as server:
        run = check(server.url)
    assert (run.code, "FRISK_AUTH_TOKEN" in run.evidence["baseline"]) == (3, True)


def test_a_baseline_accepts_a_finding_and_only_what_was_checked_goes_stale(tmp_path):
    def entry(detector, field, category):
        place = {"server": "", "item": "(server)", "field": field}
        return {**place, "detector": detector, "category": category}

    fixed = entry("D10", "origin-header", "http-any-origin")
    entries = [
        entry("D10", "host-header", "http-any-host"),
        entry("D10", "session-binding", "http-ended-session"),
        entry("D2", "instructions", "html-comment"),
        fixed,
    ]
    (tmp_path / "known.json").write_text(json.dumps({"frisk_baseline": 1, "findings": entries}))
    with serving(flaws=("host",)) as server:
        run = check(server.url, "--baseline", "known.json", "--skip", "session")
    assert (run.code, len(run.report["accepted"])) == (0, 1)
    assert run.report["stale_baseline_entries"] == [fixed]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--skip", "hots"), "--skip takes"),
        (("--header", TOKEN), "--header takes"),
        (("--header-env", f"X-Key={TOKEN}"), "not set"),
        (("--bearer", f"{TOKEN}\nmore"), "line break"),
        (("--redirect-target", "127.0.0.1"), "need --fetch-tool"),
        ((*FETCH, "--callback-host", "listener.invalid"), "IP address or localhost"),
        ((*FETCH, "--redirect-target", "127.0.0.1/x"), "IP address or localhost"),
        ((*FETCH, "--redirect-target", "::1", "--no-ipv6"), "--no-ipv6"),
        ((*FETCH, "--control-url", "page"), "--control-url"),
        (("--json-out", "same", "--output", "same"), "same file"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(arguments, cause):
    with serving() as server:
        error = str(invoke(server.url, *arguments).exception)
    assert (cause in error, TOKEN in error, server.requests) == (True, False, [])


def test_a_port_in_use_is_not_taken_for_the_listener():
    with serving() as server, socket.create_server(("127.0.0.1", 0)) as taken:
        run = invoke(server.url, *FETCH, "--listen-port", str(taken.getsockname()[1]))
    assert ("--listen-port" in str(run.exception), server.requests) == (True, [])


@pytest.fixture
def no_sockets(monkeypatch):
    """The addresses below are only ever text: whatever tried to use one would fail here."""
    monkeypatch.setattr(socket, "socket", None)


@pytest.mark.parametrize(
    "host", ["169.254.7.7", "0xa9fe0707", "::ffff:169.254.7.7", "fe80::7", *addresses.METADATA]
)
def test_link_local_and_metadata_addresses_do_not_validate(host, no_sockets):
    for option in ("listen_host", "callback_host", "redirect_target"):
        with pytest.raises(FriskError, match="link-local"):
            addresses.Addresses(**{"listen_host": "0.0.0.0", option: host})
    with pytest.raises(FriskError, match="link-local"):
        ssrf.FetchTool("fetch", control_url=f"http://{addresses.in_url(host)}/")


def test_an_address_that_the_listener_is_not_on_does_not_validate(no_sockets):
    with pytest.raises(FriskError, match="own listener"):
        addresses.Addresses(redirect_target="192.0.2.7")


@pytest.fixture(scope="module")
def sdk():
    with http_sdk_server.serving() as base:
        yield base


@ERAS
def test_the_sdk_with_its_protection_on_and_off(sdk, era):
    on = check(f"{sdk}/protected/mcp", *FETCH, "--lifecycle", era)
    off = check(f"{sdk}/open/mcp", *FETCH, "--lifecycle", era)
    sessions = {"session-binding"} if era == "stateful" else set()
    assert (having(on, "pass"), on.code) == ({"baseline", *HEADERS, "tool-url-ssrf", *sessions}, 0)
    assert (having(off, "fail"), off.code) == ({*HEADERS, "tool-url-ssrf"}, 2)
    assert having(off, "pass") == {"baseline", *sessions}


def test_writing_a_baseline_keeps_the_entries_of_other_commands(tmp_path):
    theirs = {"server": "", "item": "tool:a", "field": "description", "category": "html-comment"}
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"frisk_baseline": 1, "findings": [{**theirs, "detector": "D2"}]}))
    with serving(flaws=("host",)) as server:
        assert check(server.url).code == 2
        assert check(server.url, "--write-baseline", "known.json").code == 0
        assert check(server.url, "--baseline", "known.json").code == 0
    assert {entry["detector"] for entry in json.loads(known.read_text())["findings"]} == {
        "D2",
        "D10",
    }
