"""Which version `frisk pin` chooses, and what it prints."""

import json
import shlex
from dataclasses import replace

import pytest

from frisk_core.badge import Badge
from frisk_core.model import FriskError, Seen
from frisk_mcp import configs
from frisk_mcp.configs.config_paths import _OTHER_PLACES
from frisk_trust.releases import CLIENTS, Release, launch_entry, release_of

FILES = {"codex": "config.toml", "continue": "config.yaml", "goose": "config.yaml"}
AWKWARD = ["two words", 'say "no" \\', "é😀\x7f\u2028: #"]


def argv(run):
    [entry] = json.loads(run.stdout)["mcpServers"].values()
    return [entry["command"], *entry["args"]]


def test_every_client_with_a_config_has_a_syntax():
    assert {client for client, _ in _OTHER_PLACES} - {"mcp-watch"} == CLIENTS.keys() - {"shell"}


@pytest.mark.parametrize("program", [None, "serve"])
@pytest.mark.parametrize(
    "release", [Release("npm", "@acme/notes.js", "1.2.3-rc.1"), Release("pypi", "notes", "1!2.0")]
)
@pytest.mark.parametrize("client", sorted(CLIENTS.keys() - {"shell"}))
def test_each_entry_is_read_back_as_pinned(tmp_path, client, release, program):
    path, command = tmp_path / FILES.get(client, "mcp.json"), [*release.runner(program), *AWKWARD]
    path.write_text(launch_entry(client, release.label, command), "utf-8")
    [entry] = configs.load(path)
    assert list(entry.server.argv) == command
    seen = [(o.subject, o.detail) for o in entry.observations if o.kind is Seen.CONFIG_PACKAGE]
    assert seen == [(release.name, "exact")]


def test_newer_versions_are_passed_over_with_the_reason(shelf):
    for version in ("1.9.0", "1.10.0", "2.0.0", "7.0.0-rc.1"):
        shelf.badge("notes", version)
    shelf.revoke("notes", "2.0.0")
    shelf.badge("notes", "3.0.0", verdict="fail")
    shelf.badge("notes", "4.0.0", verdict="inconclusive")
    shelf.badge("notes", "5.0.0", key=shelf.stranger)
    shelf.badge("notes", "6.0.0", verdict="warn")
    run = shelf("pin", "--client", "shell", "notes", "--", "--root", "my notes")
    assert run.returncode == 0
    assert shlex.split(run.stdout) == ["npx", "-y", "notes@1.10.0", "--root", "my notes"]
    said = [line for line in run.stderr.splitlines() if "passed over" in line]
    reasons = ["pre-release", "should read", "not trusted", "inconclusive", "failed", "copies mail"]
    assert all(reason in line for reason, line in zip(reasons, said, strict=True))

    for version, code, printed, word in [
        ("1.9.0", 1, True, "superseded"),
        ("1.10.0", 0, True, "pass"),
        ("2.0.0", 2, False, "copies mail"),
        ("3.0.0", 1, False, "failed"),
        ("4.0.0", 1, False, "inconclusive"),
        ("5.0.0", 1, False, "--trusted-keys"),
        ("6.0.0", 0, True, "should read"),
        ("8.0.0", 3, False, "1.10.0"),
    ]:
        run = shelf("pin", f"notes@{version}")
        assert (run.returncode, bool(run.stdout), word in run.stderr) == (code, printed, True)


def test_a_stranger_hides_blocks_and_supersedes_nothing(shelf):
    shelf.badge("notes", "1.0.0", key=shelf.stranger, verdict="fail")
    shelf.badge("notes", "1.0.0")
    shelf.badge("notes", "2.0.0", key=shelf.stranger)
    shelf.badge("notes", "3.0", "pypi", key=shelf.stranger)
    shelf.revoke("notes", "1.0.0", key=shelf.stranger)
    for wanted in ("notes", "notes@1.0.0"):
        run = shelf("pin", wanted)
        assert (run.returncode, argv(run)) == (0, ["npx", "-y", "notes@1.0.0"])
        assert "revokes nothing" in run.stderr


def test_one_trusted_fail_outweighs_a_trusted_pass(shelf, frisk):
    shelf.badge("notes", "1.0.0")
    shelf.badge("notes", "1.0.0", key=shelf.stranger, verdict="fail")
    run = shelf("pin", "--trusted-keys", frisk.write("keys.json", [shelf.stranger.id]), "notes")
    assert (run.returncode, run.stdout) == (1, "")
    assert "its scan failed" in run.stderr


def test_a_name_on_both_registries_needs_a_prefix(shelf):
    shelf.badge("my-notes", "1.0.0")
    shelf.badge("my-notes", "2.0", "pypi")
    run = shelf("pin", "my-notes")
    assert (run.returncode, run.stdout) == (3, "")
    assert "npm:my-notes or pypi:my-notes" in run.stderr
    assert argv(shelf("pin", "pypi:My_Notes==2.0.0")) == ["uvx", "my-notes@2.0"]


def test_a_package_gains_nothing_by_calling_itself_another(shelf):
    shelf.sigil_badge("notes", "lookalike", "9.0.0")
    assert shelf("pin", "notes").stdout == ""
    shelf.sigil_badge("notes", "notes", "1.0.0")
    run = shelf("pin", "notes")
    assert (run.returncode, argv(run)) == (0, ["npx", "-y", "notes@1.0.0"])


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_signed_text_that_is_no_name_or_version_is_refused(shelf, ecosystem):
    badge = Badge.from_document(shelf.badge("notes", "1.0.0", ecosystem))
    assert str(release_of(badge)) == "notes@1.0.0"
    names = ["../x", "@a/../b", "a/b", "-p", "a;b", "$(a)", "${A}", "a\n", "a b", "a.tgz", "nоtes"]
    versions = ["latest", "^1.0.0", "1.*", "1.0.0/..", "npm:a@1.0.0", "1.0.0-a.tgz", "1.0.0\n", ""]
    for change in (*({"package": n} for n in names), *({"version": v} for v in versions)):
        with pytest.raises(FriskError, match="its badge"):
            release_of(replace(badge, **change))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["notes"], "--index"), (["notes@"], "NAME@VERSION"), (["--program", "a;b", "x"], "plain")],
)
def test_bad_usage_names_the_next_step(frisk, shelf, arguments, advice):
    run = frisk("pin", *arguments)
    assert (run.returncode, run.stdout, advice in run.stderr) == (3, "", True)
