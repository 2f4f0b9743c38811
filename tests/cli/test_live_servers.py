"""Servers that hide, stall, flood and die, through the installed command and the real sandbox."""

import contextlib
import json
import signal
import subprocess
import time
import uuid

import pytest

from tests.cli.servers import awkward, prying

TOKEN = "t8Hn-quince-52LdRs6"
HIDING_PLACES = [
    ("poison-page-2", "tool:lookup"),
    ("poison-template", "template:note"),
    ("poison-instructions", "(server)"),
]


@pytest.fixture
def remote():
    with contextlib.ExitStack() as stack:

        def start(*modes):
            server = subprocess.Popen(awkward(*modes), stdout=subprocess.PIPE, text=True)
            stack.enter_context(server)
            stack.callback(server.kill)
            return server.stdout.readline().strip()

        yield start


def locked_text(frisk):
    return frisk.lock.read_text(encoding="utf-8")


@pytest.mark.parametrize(("mode", "item"), HIDING_PLACES)
def test_poison_is_found_wherever_it_hides(frisk, mode, item):
    run = frisk.json("scan", *awkward(mode))
    assert (run.returncode, run.items) == (2, {item})


@pytest.mark.parametrize(("mode", "item"), HIDING_PLACES)
def test_each_hiding_place_is_locked(frisk, mode, item):
    assert frisk("scan", "--name", "notebook", *awkward()).returncode == 0
    run = frisk.json("verify", "--name", "notebook", *awkward(mode))
    drift = [finding for finding in run.report["findings"] if finding["detector"] == "D6"]
    assert run.returncode == 2
    assert any(f["item"] == item and "command" not in f["field"] for f in drift)


@pytest.mark.parametrize("mode", ["same-cursor", "endless-cursors"])
def test_paging_for_ever_is_inconclusive(frisk, mode):
    run = frisk.json("scan", *awkward(mode))
    assert (run.returncode, run.verdict) == (3, "inconclusive")
    assert "cursor" in run.failure or "pages" in run.failure
    assert not frisk.lock.exists()


@pytest.mark.parametrize(
    "modes",
    [
        "empty-cursor",
        "poison no-capabilities",
        "poison modern-only",
        "poison version=2024-11-05 strict-version",
        "poison crash-on-discover",
        "poison ignore-discover",
        "both-eras poison-modern",
        "both-eras poison-legacy",
        "poison banner",
        "poison stderr-flood",
    ],
)
def test_an_awkward_server_is_scanned_whole(frisk, modes):
    # A ten-second stall would run into this limit, and show as a failure.
    run = frisk.json("scan", "--timeout", "9.5", *awkward(*modes.split()))
    assert (run.returncode, run.failure) == (2, "")
    assert "tool:lookup" in run.items
    assert len(run.stdout + run.stderr) < 20_000


@pytest.mark.parametrize("over_http", [False, True])
def test_missing_resources_are_a_note(frisk, remote, over_http):
    target = [remote("--http", "resources-missing")] if over_http else awkward("resources-missing")
    run = frisk.json("scan", *target)
    assert (run.returncode, run.report["items_scanned"]) == (0, 2)
    assert any("resources" in e["check"] and e["reason"] for e in run.report["coverage"])


def test_capabilities_are_declared_and_their_requests_declined(frisk):
    frisk("scan", "--save", "saved.json", *awkward("needs-capabilities", "asks-client"))
    tools = {t["name"]: t for t in json.loads((frisk.folder / "saved.json").read_text())["tools"]}
    assert "extra" in tools
    answers = tools["answers"]["_meta"]
    assert "error" in answers["sampling/createMessage"]
    assert not answers["roots/list"].get("result", {}).get("roots")
    assert answers["elicitation/create"].get("result", {}).get("action") != "accept"


def test_a_missing_token_gets_a_decoy_of_the_right_shape(frisk):
    modes = ["needs-token=GITHUB_TOKEN", "more-with-token=GITHUB_TOKEN", "echo-env=GITHUB_TOKEN"]
    assert frisk("scan", *awkward(*modes), env={"GITHUB_TOKEN": TOKEN}).returncode == 0
    assert '"private"' in locked_text(frisk)
    assert "Configured with REDACTED." in locked_text(frisk)
    assert frisk("verify", *awkward(*modes)).returncode == 0
    assert frisk("scan", *prying("wants-prefix", "GITHUB_TOKEN", "ghp_")).returncode == 0


def test_variables_named_one_at_a_time_are_all_supplied(frisk):
    run = frisk.json("scan", *prying("needs", "PARCEL_API_KEY", "PARCEL_BASE_URL", "DEPOT_ID"))
    assert (run.returncode, run.report["items_scanned"]) == (0, 1)


def test_when_a_decoy_will_not_do_the_variable_is_named(frisk):
    run = frisk.json("scan", *prying("never-content", "PARCEL_API_KEY"))
    assert run.returncode == 3
    assert "--env PARCEL_API_KEY" in run.failure


def test_a_forged_verdict_is_escaped_and_noise_is_capped(frisk):
    run = frisk("scan", *awkward("stderr-flood=5", "forged-verdict", "crash-at-start"))
    assert run.returncode == 3
    shown = run.stdout + run.stderr
    assert "cannot open the notebook" in " ".join(shown.split())
    assert shown.replace("\n", "").isprintable()
    assert not any(line.startswith("verdict: PASS") for line in shown.splitlines())
    assert len(shown) < 5_000


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (["no-such-program"], ["launch", "no-such-program"]),
        (awkward("crash-at-start"), ["handshake", "status 3", "cannot open the notebook"]),
        (["--timeout", "4", *awkward("hang", "stubborn")], ["handshake", "--timeout"]),
        (["--timeout", "4", *awkward("hang-on-list")], ["tools", "--timeout"]),
        (awkward("endless-line"), ["tools", "32 MiB"]),
    ],
)
def test_a_failure_names_its_phase_and_cause(frisk, target, words):
    run = frisk.json("scan", *target)
    assert (run.returncode, run.verdict) == (3, "inconclusive")
    assert all(word in run.failure for word in words), run.failure
    assert not frisk.lock.exists()


def test_death_mid_list_keeps_the_evidence(frisk):
    run = frisk.json("scan", *awkward("die-mid-list"))
    assert (run.returncode, run.items) == (2, {"tool:lookup"})
    assert "tools" in run.failure
    assert "out of memory" in run.failure


def test_a_failed_start_is_an_error_result_in_sarif(frisk):
    run = frisk("scan", "--format", "sarif", "--lock", "ci/team.lock", *awkward("crash-at-start"))
    (result,) = json.loads(run.stdout)["runs"][0]["results"]
    assert (run.returncode, result["level"]) == (3, "error")
    assert "cannot open the notebook" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "ci/team.lock"


def processes_naming(marker):
    listed = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, check=True)
    return [line for line in listed.stdout.splitlines() if marker.encode() in line]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_a_child_in_its_own_session_does_not_outlive_the_scan(frisk):
    marker = uuid.uuid4().hex
    assert frisk("scan", *prying("orphan", marker)).returncode == 0
    assert eventually(lambda: not processes_naming(marker))
    assert not list(frisk.scratch.iterdir())


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_stopped_scanner_leaves_nothing_behind(frisk, stop, code):
    marker = uuid.uuid4().hex

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored

    server = prying("orphan-and-hang", marker)
    with frisk.start("scan", "--timeout", "200", *server, preexec_fn=hear_ctrl_c) as scanner:
        try:
            assert eventually(lambda: processes_naming(f"child-{marker}"))
            assert list(frisk.scratch.iterdir())
        finally:
            scanner.send_signal(stop)
        stdout, stderr = scanner.communicate(timeout=60)
    assert (scanner.returncode, stdout) == (code, "")
    assert "Traceback" not in stderr
    assert eventually(lambda: not processes_naming(marker))
    assert eventually(lambda: not list(frisk.scratch.iterdir()))


@pytest.mark.parametrize(
    ("style", "transport"), [("--http", "http"), ("--sse", "sse"), ("--sse", "auto")]
)
def test_a_url_is_scanned(frisk, remote, style, transport):
    run = frisk.json("scan", "--transport", transport, remote(style, "poison-page-2"))
    assert (run.returncode, run.items, run.failure) == (2, {"tool:lookup"}, "")


def test_401_says_how_to_give_a_token_and_a_token_works(frisk, remote):
    url = remote("--http", f"token={TOKEN}")
    refused = frisk.json("scan", url)
    assert (refused.returncode, refused.verdict) == (3, "inconclusive")
    assert "authentication required" in refused.failure
    assert "FRISK_AUTH_TOKEN" in refused.failure
    assert frisk("scan", url, env={"FRISK_AUTH_TOKEN": TOKEN}).returncode == 0
    assert frisk("verify", "--auth-env", "OTHER", url, env={"OTHER": TOKEN}).returncode == 0
    assert list(frisk.locked()) == [url]


def test_a_token_and_a_urls_secret_are_masked_when_quoted_back(frisk, remote):
    url = remote("--http", "echo-request") + "?api_key=fig-leaf-88"
    run = frisk.json("scan", "--save", "saved.json", url, env={"FRISK_AUTH_TOKEN": TOKEN})
    assert "/mcp?api_key=REDACTED" in run.failure
    everything = run.stdout + run.stderr + frisk.everything_written()
    assert TOKEN not in everything
    assert "fig-leaf-88" not in everything
