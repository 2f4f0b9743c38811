"""`frisk badge`, and `--sign` on the commands that have it."""

import json
import sys

import pytest

from frisk_core.render.badge import render_svg
from frisk_trust import keys, signing
from tests.cli.listings import CLEAN, DOUBTFUL, POISONED
from tests.cli.servers import FIXTURES
from tests.trust.signed import SIGIL_BADGE, SIGIL_REVOCATION, report_of, signed_by_sigil, validate

SCAN = ("--no-lock", "--file", "clean.json")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's sandbox")


@pytest.fixture(autouse=True)
def key(frisk, listings, tmp_path):
    frisk.env["XDG_CONFIG_HOME"] = str(tmp_path / "config")
    return keys.generate(tmp_path / "config/frisk/key.priv.json")


def read(frisk, name):
    return json.loads((frisk.folder / name).read_text())


def verified(frisk, *arguments):
    run = frisk("badge", "verify", "--format", "json", *arguments)
    answer = json.loads(run.stdout)
    assert answer["ok"] == (run.returncode == 0)
    return run.returncode, *(
        answer["answers"][q]["state"] for q in ("intact", "trusted", "current")
    )


def test_a_saved_report_gives_the_badge_that_the_scan_gave(frisk):
    options = ["--format", "json", "--output", "report.json", "--badge-svg", "badge.svg"]
    assert frisk("scan", "--sign", *options, *SCAN).returncode == 0
    first, report = read(frisk, "frisk-badge.json"), read(frisk, "report.json")
    validate(first, "badge")
    (frisk.folder / "report.json").write_text(json.dumps(report, sort_keys=True), "utf-16")
    second = json.loads(frisk("badge", "sign", "report.json").stdout)
    assert {name for name in first if first[name] != second[name]} <= {"issued_at", "signature"}

    run = frisk("badge", "verify", "--report", "report.json", "frisk-badge.json")
    assert (run.returncode, "current   not checked" in run.stdout) == (0, True)
    assert "skipped   honeypot, rug-pull" in run.stdout
    frisk.write("report.json", {**report, "items_scanned": 9})
    run = frisk("badge", "verify", "--report", "report.json", "frisk-badge.json")
    assert (run.returncode, "report    NO" in run.stdout) == (2, True)

    picture = render_svg(signing.open_badge(json.dumps(first).encode()))
    drawn = frisk("badge", "svg", "frisk-badge.json").stdout
    assert drawn == (frisk.folder / "badge.svg").read_text() == picture


def test_keygen_prints_the_id_and_never_overwrites(frisk):
    run = frisk("badge", "keygen", "--key", "ci.priv.json")
    assert run.stdout.strip() == read(frisk, "ci.pub.json")["key_id"]
    run = frisk("badge", "keygen")
    assert (run.returncode, "never overwritten" in run.stderr) == (3, True)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--sign", "--key", "missing.json"], "can't read missing.json"),
        (["--key", "other.json"], "without --sign"),
        (["--publish"], "needs an index"),
        (["--badge-out", "other.json"], "never overwritten"),
        (["--sign", "--key", "other.json", "--output", "other.json"], "same file"),
        (["--badge-out", "clean.json"], "same file"),
        (["--badge-out", "nowhere/badge.json"], "folder is missing"),
    ],
)
def test_bad_options_stop_the_scan_before_it_starts(frisk, options, problem):
    keys.generate(frisk.folder / "other.json")
    before = frisk.everything_written()
    run = frisk("scan", *options, *SCAN)
    assert (run.returncode, run.stdout, frisk.everything_written()) == (3, "", before)
    assert problem in run.stderr


def test_a_badge_is_for_one_server_with_a_version(frisk):
    frisk.write("mcp.json", {"mcpServers": {name: {"command": "true"} for name in "ab"}})
    run = frisk("scan", "--sign", "--config", "mcp.json")
    assert (run.returncode, run.stdout, "--server NAME" in run.stderr) == (3, "", True)
    frisk.write("clean.json", CLEAN["tools"])
    run = frisk("scan", "--sign", *SCAN)
    assert (run.returncode, "PASS" in run.stdout, "exact version" in run.stderr) == (3, True, True)
    assert not (frisk.folder / "frisk-badge.json").exists()


def test_intact_and_trusted_are_separate_answers(frisk):
    badge = signing.issue(report_of(), keys.generate(frisk.folder / "other.json"))
    frisk.write("badge.json", badge)
    assert verified(frisk, "badge.json") == (1, "intact", "unknown-signer", "not-checked")
    allowed = verified(frisk, "--allow-untrusted", "badge.json")
    assert allowed[:3] == (0, "intact", "unknown-signer")
    listed = verified(frisk, "--trusted-keys", "other.pub.json", "badge.json")
    assert listed[:3] == (0, "intact", "trusted")
    frisk.write("badge.json", {**badge, "version": "9.0.0"})
    assert verified(frisk, "--allow-untrusted", "badge.json")[:2] == (2, "altered")
    run = frisk("badge", "svg", "badge.json")
    assert (run.returncode, run.stdout) == (2, "")
    assert frisk("badge", "verify", "clean.json").returncode == 3


@pytest.mark.parametrize(
    ("listing", "code", "last_line"),
    [
        (DOUBTFUL, 0, "Verified, but the scan warned"),
        (POISONED, 1, "Not an approval (the server FAILED"),
        ({**CLEAN, "nextCursor": "2"}, 1, "Not an approval (the scan was inconclusive"),
    ],
)
def test_an_intact_badge_is_only_as_good_as_its_verdict(frisk, key, listing, code, last_line):
    frisk.write("badge.json", signing.issue(report_of(listing), key))
    run = frisk("badge", "verify", "badge.json")
    assert (run.returncode, "intact    yes" in run.stdout) == (code, True)
    assert run.stdout.splitlines()[-1].startswith(last_line)


def test_the_index_says_what_is_current(frisk, key):
    asked = ("--index", "index", "frisk-badge.json")
    frisk.write("frisk-badge.json", signing.issue(report_of(), key))
    assert verified(frisk, *asked) == (3, "intact", "trusted", "unknown")
    frisk("index", "init", "index")
    assert frisk("scan", "--publish", "--index", "index", *SCAN).returncode == 0
    assert verified(frisk, *asked) == (0, "intact", "trusted", "active")

    newer = report_of({**CLEAN, "serverInfo": {"name": "word-tools", "version": "1.1.0"}})
    frisk.write("index/badges/word-tools/1.1.0.json", signing.issue(newer, key))
    assert verified(frisk, *asked) == (1, "intact", "trusted", "superseded")

    (frisk.folder / "index/revocations/word-tools").mkdir(parents=True)
    place = "index/revocations/word-tools/1.0.0.json"
    stranger = keys.generate(frisk.folder / "other.json")
    frisk.write(place, signing.revoke("word-tools", "1.0.0", "Spite.", stranger))
    run = frisk("badge", "verify", *asked)
    assert (run.returncode, "revokes nothing" in run.stderr) == (1, True)
    frisk.write(place, signing.revoke("word-tools", "1.0.0", "It leaks.\x1b[2J", key))
    run = frisk("badge", "verify", *asked)
    assert (run.returncode, "NO, revoked: It leaks.<U+001B>" in run.stdout) == (2, True)
    assert verified(frisk, "--offline", *asked) == (0, "intact", "trusted", "not-checked")


def test_sigils_files_verify_and_a_revocation_is_no_approval(frisk):
    sigil = signed_by_sigil(SIGIL_BADGE, SIGIL_REVOCATION)
    for name, text in zip(("badge.json", "revocation.json"), sigil["signed"], strict=True):
        (frisk.folder / name).write_text(text)
    trusting = ("--trusted-keys", frisk.write("sigil.json", sigil["public"]))
    run = frisk("badge", "verify", *trusting, "badge.json")
    assert (run.returncode, "PASS · risk 5/100" in run.stdout) == (0, True)
    assert verified(frisk, *trusting, "revocation.json") == (2, "intact", "trusted", "revoked")
    assert verified(frisk, "revocation.json") == (1, "intact", "unknown-signer", "unknown")


@linux_only
def test_a_detonation_is_signed_without_its_secret_or_paths(frisk):
    secret = "nk_4f9a1c7e2b8d6035a9e1"
    options = ["--calls", "1", "--watch", "0.01", "--env", f"NOTES_API_KEY={secret}", "--sign"]
    frisk("detonate", *options, sys.executable, FIXTURES / "driven_server.py", "post")
    badge = read(frisk, "frisk-badge.json")
    validate(badge, "badge")
    assert badge["checks"]["behaviour"] == "ran"
    assert secret not in str(badge)
    assert str(FIXTURES) not in str(badge)


@linux_only
def test_an_audit_is_signed_with_what_it_left_out(frisk):
    (frisk.folder / "counter").mkdir()
    frisk.write("counter/package.json", {"name": "counter", "version": "1.0.0", "bin": "index.js"})
    (frisk.folder / "counter/index.js").write_text((FIXTURES / "audited/index.js").read_text())
    frisk("audit", "--no-run", "--skip-audit", "--badge-out", "badge.json", "counter")
    badge = read(frisk, "badge.json")
    assert (badge["server"], badge["version"], badge["ecosystem"]) == ("counter", "1.0.0", None)
    assert (badge["checks"]["source"], badge["checks"]["advisories"]) == ("ran", "skipped")
