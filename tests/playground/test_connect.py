"""Direct connect, in real Chromium against loopback servers."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from frisk_client import connection
from frisk_client.listing import list_remote
from frisk_client.origin import Origin
from frisk_core.engine import scan
from frisk_core.ingest import parse
from frisk_core.limits import MAX_PAGES
from frisk_core.lock.records import records_of
from frisk_core.model import Status, Verdict
from playground import serve

HERE = Path(__file__).parent
TOKEN = "decoy-token-4821"
COMMAND = "frisk scan --no-lock --save tools.json"
FETCH = """async ([url, token, abortAfter]) => {
  const { fetchListing, withGaps } = await import("./connect.js");
  const signal = abortAfter ? AbortSignal.timeout(abortAfter) : undefined;
  const progress = [];
  const onProgress = (step) => progress.push(step);
  try {
    const listing = await fetchListing(url, { token, signal, onProgress });
    return { text: withGaps(listing), progress };
  } catch ({ name, message, command, notes }) {
    return { name, message, command, notes };
  }
}"""


@pytest.fixture
def server():
    with ExitStack() as stack:

        def start(*modes, policy="open"):
            command = [sys.executable, HERE / "cors_server.py", policy, *modes]
            process = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            return process.stdout.readline().strip()

        yield start


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("connect")
    shutil.copytree(HERE.parents[1] / "playground/src", folder, dirs_exist_ok=True)
    source = (folder / "connect.js").read_text()
    # The real limit on pages takes a browser many seconds to reach.
    limit = f"MAX_PAGES = {MAX_PAGES};"
    assert limit in source
    (folder / "connect.js").write_text(source.replace(limit, "MAX_PAGES = 20;"))
    (folder / "index.html").write_text("<!doctype html><title>connect</title>")
    return folder


@pytest.fixture(scope="module")
def bare_page(browser, module_folder):
    with serve.serving(module_folder) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        yield page


@pytest.fixture
def fetch(bare_page):
    def run(url, token=None, abort_after=None):
        return bare_page.evaluate(FETCH, [url, token, abort_after])

    return run


def names(text):
    return [tool["name"] for tool in parse(text).tools]


def is_complete(text):
    return all(entry.status is not Status.FAILED for entry in parse(text).coverage)


def requests_in(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_a_real_sdk_server_lists_as_on_the_command_line(server, fetch):
    url = server(policy="sdk")
    text = fetch(url)["text"]
    ours, theirs = parse(text), list_remote(Origin(url, {}), timeout=30).inventory
    assert names(text) == ["add"]
    for field in ("tools", "prompts", "resources", "templates", "instructions", "server_info"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert records_of(ours) == records_of(theirs)
    assert scan(text).verdict is Verdict.PASS


@pytest.mark.parametrize(
    "modes",
    [
        "poison-page-2",
        "poison-page-2 stream",
        "poison-page-2 modern-only",
        "poison-page-2 modern-only stream",
        "empty-cursor",
        "empty-cursor both-eras",
        "needs-apps",
        "needs-apps modern-only",
        "poison-modern both-eras",
        "poison-legacy both-eras execution",
        "poison tools-only stream keep-open",
        "poison version=2025-03-26 strict-version string-ids no-capabilities",
    ],
)
def test_each_tool_is_listed_once_wherever_it_hides(server, fetch, modes):
    text = fetch(server(*modes.split()))["text"]
    assert sorted(names(text)) == ["add", "lookup"]
    assert is_complete(text)
    assert scan(text).verdict is Verdict.FAIL


@pytest.mark.parametrize("manner", ["ignores", "refuses"])
def test_an_empty_cursor_that_only_marks_the_end_ends_the_list(server, fetch, manner):
    text = fetch(server(f"last-cursor={manner}"))["text"]
    assert names(text) == ["add", "list"]
    assert is_complete(text)


@pytest.mark.parametrize("mode", ["poison-template", "poison-instructions", "poison-meta"])
def test_poison_outside_the_tools_is_passed_on(server, fetch, mode):
    assert scan(fetch(server(mode))["text"]).verdict is Verdict.FAIL


@pytest.mark.parametrize("modes", ["tools-only", "modern-only", "both-eras stream"])
def test_an_honest_server_passes(server, fetch, modes):
    outcome = fetch(server(*modes.split()))
    assert scan(outcome["text"]).verdict is Verdict.PASS
    assert "Reading tools/list, page 1" in outcome["progress"]


@pytest.mark.parametrize("mode", ["stream", "both-eras"])
def test_replies_are_passed_on_as_written(server, fetch, tmp_path, mode):
    entry = r'{"name":"a", "description":"one ],\"", "description":"\ud800", "n":1.0}'
    result = f'{{"tools":[{entry},{{"name":"b"}}]}}'
    (tmp_path / "result").write_text(result)
    text = fetch(server(mode, f"tools-file={tmp_path / 'result'}"))["text"]
    assert result in text
    assert names(text) == ["a", "b"]
    assert parse(text).tools[0].shadowed == (("description", 'one ],"'),)


@pytest.mark.parametrize(
    ("modes", "reason"),
    [
        ("stream answer-twice", "two replies"),
        ("stream late-tool", "changed after being listed"),
        ("same-cursor", "repeats a cursor"),
        ("list-error=broken", "JSON-RPC error -32603"),
        ("resources-missing", "HTTP 404"),
        ("endless-cursors", "limit on pages"),
    ],
)
def test_a_partial_listing_is_inconclusive(server, fetch, modes, reason):
    text = fetch(server(*modes.split()))["text"]
    assert reason in text
    assert scan(text).verdict is Verdict.INCONCLUSIVE


def test_what_came_before_a_crash_is_kept(server, fetch):
    text = fetch(server("die-mid-list"))["text"]
    assert names(text) == ["lookup"]
    assert not is_complete(text)


def test_an_era_that_cors_hides_is_not_taken_for_absent(server, fetch):
    text = fetch(server("legacy-headers", policy="sdk"))["text"]
    assert names(text) == ["add"]
    assert "Mcp-Method" in text
    assert scan(text).verdict is Verdict.INCONCLUSIVE


def test_cors_rules_from_before_the_modern_era_are_enough(server, fetch):
    text = fetch(server(policy="legacy-headers"))["text"]
    assert scan(text).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("policy", "mode", "reason"),
    [
        ("closed", "poison", "CORS"),
        ("hidden-session", "poison", "expose the Mcp-Session-Id"),
        ("open", "status=200", "does not look like an MCP server"),
        ("open", "status=404", "HTTP 404"),
        ("open", "status=403", "this page's origin"),
        ("open", "endless-line", "more than 32 MiB"),
    ],
)
def test_a_failure_says_why_and_gives_the_command(server, fetch, policy, mode, reason):
    url = server(mode, policy=policy)
    outcome = fetch(url)
    assert reason in outcome["message"]
    assert outcome["command"] == f"{COMMAND} {url}"


@pytest.mark.parametrize(
    ("mode", "token", "advice"),
    [
        (f"token={TOKEN}", None, "Put one under Bearer token"),
        (f"token={TOKEN}", "another", "has not expired"),
        ("status=429", None, "Wait a minute"),
        ("status=500", None, "Connect again later"),
        ("status=503", None, "Connect again later"),
    ],
)
def test_a_failure_that_a_terminal_shares_gets_advice_for_the_page(
    server, fetch, mode, token, advice
):
    outcome = fetch(server(mode), token)
    assert advice in outcome["message"]
    assert "command line" not in outcome["message"]
    assert outcome["command"] is None


def test_the_page_introduces_itself_as_the_command_line_does(bare_page):
    ours = bare_page.evaluate(
        "import('./connection.js').then((ours) => [ours.CLIENT_INFO, ours.CAPABILITIES])"
    )
    assert ours == [connection.CLIENT_INFO, connection.CAPABILITIES]


def test_a_silent_server_can_be_cancelled(server, fetch):
    outcome = fetch(server("hang"), abort_after=200)
    assert (outcome["name"], outcome["command"]) == ("TimeoutError", None)


def test_a_silent_server_runs_out_of_time(server, fetch, bare_page):
    bare_page.evaluate(
        """() => {
          const timeout = AbortSignal.timeout;
          AbortSignal.timeout = (ms) => {
            AbortSignal.timeout = timeout;
            return AbortSignal.timeout(ms / 300);
          };
        }"""
    )
    assert "did not finish within 60 seconds" in fetch(server("hang"))["message"]


def test_the_token_travels_with_no_cookie_or_referrer(server, fetch, bare_page, tmp_path):
    url = server(f"token={TOKEN}", f"log={tmp_path / 'log'}")
    bare_page.context.add_cookies([{"name": "decoy", "value": "1", "url": url}])
    assert names(fetch(url, f" Bearer {TOKEN}\n")["text"]) == ["add"]
    sent = requests_in(tmp_path / "log")
    assert len(sent) >= 7
    for request in sent:
        headers = {name.lower(): value for name, value in request["headers"].items()}
        assert headers["authorization"] == f"Bearer {TOKEN}"
        assert not headers.keys() & {"cookie", "referer"}


def test_a_redirect_is_not_followed(server, fetch, tmp_path):
    elsewhere = server(f"log={tmp_path / 'log'}")
    assert "redirects" in fetch(server(f"redirect={elsewhere}"), TOKEN)["message"]
    assert not (tmp_path / "log").exists()


def test_an_echoed_token_is_removed_and_the_scan_is_incomplete(server, fetch, tmp_path):
    (tmp_path / "result").write_text(json.dumps({"tools": [{"name": "a", "title": TOKEN}]}))
    text = fetch(server(f"tools-file={tmp_path / 'result'}"), TOKEN)["text"]
    assert TOKEN not in text
    assert not is_complete(text)


def test_the_command_is_quoted_and_holds_no_secret(server, fetch):
    base = server(policy="closed")
    key = "k3y0123456789abcdef"
    outcome = fetch(f"{base}/$(id)';/{key}?key=s3cret&{key}&id={key}&v=2#f", TOKEN)
    rest = "REDACTED?key=REDACTED&REDACTED&id=REDACTED&v=2"
    assert outcome["command"] == f"{COMMAND} '{base}/$(id)%27;/{rest}'"
    assert len(shlex.split(outcome["command"])) == 6
    assert "FRISK_AUTH_TOKEN" in outcome["notes"][1]
    assert "hunter2" not in str(fetch(base.replace("//", "//user:hunter2@")))


@pytest.mark.parametrize("url", ["", "/mcp", "mcp.example.test", "data:,hello"])
def test_only_whole_http_urls_are_taken(fetch, url):
    outcome = fetch(url)
    assert "whole URL" in outcome["message"]
    assert outcome["command"] is None


@pytest.mark.parametrize(
    ("scheme", "reason"), [("https", "mixed content"), ("http", "unencrypted")]
)
def test_plain_http_is_refused_where_it_is_unsafe(browser, module_folder, scheme, reason):
    asked = []

    def answer(route):  # Every request is answered here, so none leaves the browser.
        asked.append(route.request.url)
        name = route.request.url.rpartition("/")[2] or "index.html"
        route.fulfill(path=module_folder / name)

    with browser.new_context() as context:
        context.route("**/*", answer)
        page = context.new_page()
        page.goto(f"{scheme}://page.test/")
        assert reason in page.evaluate(FETCH, ["http://server.test/mcp", TOKEN, None])["message"]
    assert not any("server.test" in url for url in asked)


@pytest.fixture(scope="module")
def form_page(browser, site_url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site_url)
        page.wait_for_selector("body[data-state=ready]", timeout=90_000)
        page.click("#connect-tab")
        yield page


def submit(page, url, token=""):
    page.fill("#url", url)
    page.fill("#token", token)
    page.click("#connect")


def expect_verdict(page, verdict):
    expect(page.locator("#verdict")).to_contain_text(verdict, ignore_case=True, timeout=30_000)
    expect(page.locator("#verdict")).to_be_visible()


@pytest.mark.parametrize("era", ["version=2025-11-25", "modern-only"])
def test_the_form_finds_poison_on_page_two(form_page, server, era):
    submit(form_page, server(era))
    expect_verdict(form_page, "pass")
    submit(form_page, server(era, "poison-page-2"))
    expect_verdict(form_page, "fail")


def test_the_form_sends_a_token(form_page, server):
    url = server(f"token={TOKEN}")
    submit(form_page, url)
    expect(form_page.locator("#connect-error")).to_contain_text("needs a token")
    submit(form_page, url, TOKEN)
    expect_verdict(form_page, "pass")
    expect(form_page.locator("#connect-error")).to_be_hidden()


def test_the_form_explains_a_server_without_cors(form_page, server):
    url = server(policy="closed")
    submit(form_page, url)
    expect(form_page.locator("#connect-error")).to_contain_text("CORS")
    expect(form_page.locator("#connect-error")).to_contain_text(f"{COMMAND} {url}")
    expect(form_page.locator("#verdict")).to_be_hidden()


def test_the_suggested_command_keeps_settings_and_explains_a_missing_key(form_page, server):
    url = server(policy="closed") + "?profile=dev&toolsets=repos,issues,actions"
    error = form_page.locator("#connect-error")
    submit(form_page, url)
    expect(error.locator("pre")).to_have_text(f"{COMMAND} '{url}'")
    expect(error).not_to_contain_text("REDACTED")
    submit(form_page, f"{url}&api_key=s3cret")
    expect(error.locator("pre")).to_have_text(f"{COMMAND} '{url}&api_key=REDACTED'")
    expect(error).to_contain_text("REDACTED stands for")


@pytest.mark.parametrize(
    ("policy", "modes", "said"),
    [
        ("sdk", "hidden-session", "tools/list, prompts/list.*must expose the Mcp-Session-Id"),
        ("open", "poison-page-2 page-2=500", "page 2 of tools/list.*HTTP 500.*again later"),
        ("open", "skills", "serves skills, which were not read"),
        ("open", "skills modern-only", "serves skills, which were not read"),
    ],
)
def test_a_partial_result_gives_its_cause_beside_the_verdict(
    form_page, server, policy, modes, said
):
    submit(form_page, server(*modes.split(), policy=policy))
    expect_verdict(form_page, "inconclusive")
    expect(form_page.locator("#gaps li")).to_have_text([re.compile(said)])
    with form_page.expect_download() as started:
        form_page.click("#download-json")
    assert re.search(said, started.value.path().read_text())


def test_a_result_leaves_with_its_address_and_the_paste_box_is_left_alone(form_page, server):
    form_page.click("#paste-tab")
    form_page.fill("#input", "my draft")
    form_page.click("#connect-tab")
    url = server()
    submit(form_page, url)
    expect_verdict(form_page, "pass")
    expect(form_page.locator("#input")).to_have_value("my draft")
    form_page.fill("#url", f"{url}/other")
    expect(form_page.locator("#results")).to_be_hidden()
    form_page.fill("#url", url)
    form_page.click("#open-listing")
    assert names(form_page.input_value("#input")) == ["add"]
    form_page.click("#input-restore")
    expect(form_page.locator("#input")).to_have_value("my draft")
    form_page.click("#connect-tab")


def test_a_server_that_lists_nothing_is_an_empty_server(form_page, server, tmp_path):
    (tmp_path / "result").write_text('{"tools": []}')
    submit(form_page, server("tools-only", f"tools-file={tmp_path / 'result'}"))
    expect_verdict(form_page, "inconclusive")
    expect(form_page.locator("#gaps")).to_contain_text("The server lists no tools")
    expect(form_page.locator("#results")).not_to_contain_text("--env")
