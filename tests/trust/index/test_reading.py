import json
import os
import shlex
import shutil
import sys

import pytest

from frisk_core.model import FriskError
from frisk_system.git import Git, GitFailed
from frisk_trust.index import layout, open_index
from frisk_trust.index.layout import MAX_FILE_BYTES
from frisk_trust.index.status import rank
from tests.trust.index.making import as_sigil, badge, commit, git, opened, put, revocation


def look(location, server="mail", **options):
    with open_index(str(location), **options) as index:
        found = [f"{one.badge.version} {one.status}" for one in index.versions(server)]
    return found, "\n".join(index.problems)


@pytest.mark.parametrize(
    ("ecosystem", "order"),
    [
        ("npm", "0.9.0 1.0.0-2 1.0.0-10 1.0.0-a 1.0.0-a.1 1.0.0-a.b 1.0.0-rc.1 1.0.0 1.9.0 1.10.0"),
        ("pypi", "0.9 1.0.dev1 1.0a1 1.0rc2 1.0rc10 1.0 1.0.0-1 1.0.post2 1.10 2026.1 1!0.1"),
        (None, "nightly 0.0.0 0.1 1.0.0-rc.1 1.0.0 1.0.post1 v1.2.0 2"),
    ],
)
def test_versions_are_ordered_by_their_registrys_rules(ecosystem, order):
    ranks = [rank(one, ecosystem) for one in order.split()]
    assert ranks == sorted(set(ranks))


def test_status_comes_from_signed_files_and_not_from_a_listing(folder, key):
    for version in ("1.9.0", "1.10.0", "1.11.0", "2.0.0-rc.1", "2.0.0-rc.2"):
        put(folder, badge(key, version=version))
    put(folder, badge(key, version="1.12.0", verdict="fail"))
    put(folder, revocation(key, version="1.11.0"))
    listed = {"server": "mail", "version": "1.11.0", "status": "active"}
    (folder / "index.json").write_text(json.dumps({"badges": [listed]}))
    assert look(folder) == (
        [
            *("2.0.0-rc.2 active", "2.0.0-rc.1 superseded", "1.12.0 active"),
            *("1.11.0 revoked", "1.10.0 active", "1.9.0 superseded"),
        ],
        "",
    )


def test_only_a_trusted_signer_supersedes_another(folder, key, stranger):
    put(folder, badge(key))
    put(folder, badge(stranger, version="9.0.0"))
    assert look(folder, trusted={key.id})[0] == ["9.0.0 active", "1.0.0 active"]
    assert look(folder, trusted={stranger.id})[0] == ["9.0.0 active", "1.0.0 superseded"]


def test_a_badge_from_elsewhere_has_a_status_too(folder, key, stranger):
    put(folder, badge(key, version="2.0.0"))
    put(folder, revocation(key, "My_Mail", "1.0"))
    with open_index(str(folder)) as index:
        assert index.entry_of(opened(badge(key))).status == "superseded"
        assert (
            index.entry_of(opened(badge(stranger, "my-mail", "1.0.0", "pypi"))).status == "revoked"
        )
        assert index.entry_of(opened(badge(key, "../..", "1" * 5000))).status == "active"


def test_a_false_revocation_revokes_nothing_and_is_said(folder, key, stranger):
    put(folder, badge(key))
    put(folder, revocation(stranger))
    put(folder, {**revocation(key, version="3"), "version": "1.0.0"}, "revocations/mail/3.json")
    found, problems = look(folder)
    assert found == ["1.0.0 active"]
    assert f"1.0.0.json revokes nothing: it is signed by {stranger.id}" in problems
    assert "3.json revokes nothing: its signature does not match" in problems


def test_namesakes_are_kept_apart(folder, key):
    for document in (
        badge(key, "@a/b", "3.0.0"),
        badge(key, "a-b"),
        badge(key, "a-b", "2", "pypi"),
    ):
        put(folder, document)
    put(folder, revocation(key, "a-b", "3.0.0"))
    put(folder, revocation(key, "a-b", "1.0.0", ecosystem="pypi"))
    assert look(folder, "@a/b") == (["3.0.0 active"], "")
    assert look(folder, "a-b") == (["2 active", "1.0.0 active"], "")
    assert look(folder, "A_B") == (["2 active"], "")


def test_only_that_servers_files_are_read(folder, key):
    put(folder, {}, "badges/other/1.0.0.json")
    assert look(folder) == look(folder, "../..") == ([], "")
    assert "was ignored" in look(folder, "other")[1]


def test_a_sigil_index_opens(folder, key, frisk):
    (folder / layout.MANIFEST).unlink()
    put(folder, {}, "scripts/package.json")
    for version in ("1.0.0", "1.1.0"):
        document = as_sigil(
            key,
            type="sigil-badge/v1",
            server="Mail Server",
            version=version,
            riskScore=96,
            riskLevel="low",
            findingCounts={"critical": 0, "major": 0, "minor": 1, "info": 0},
            issuedAt="2026-01-02T03:04:05.000Z",
            artifact={"type": "npm", "spec": f"@team/mail@{version}"},
        )
        put(folder, document, f"badges/mail-server/{version}.json")
    about = {"server": "Mail Server", "version": "1.1.0", "reason": "Bad", "revokedAt": "2026"}
    withdrawn = as_sigil(key, type="sigil-revocation/v1", status="revoked", **about)
    put(folder, withdrawn, "revocations/mail-server/1.1.0.json")
    assert look(folder, "@team/mail") == (["1.1.0 revoked", "1.0.0 active"], "")
    assert look(folder, "Mail Server")[0] == []  # any package can call itself that
    assert frisk("index", "validate", folder).code == 0


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (layout.MANIFEST, '{"frisk_index": 2}', "Upgrade frisk"),
        (layout.MANIFEST, "{}", "no format version"),
        (layout.KEY_FILE, "[" * 100_000, "nested more than"),
        (layout.KEY_FILE, '{"keyId": "0000000000000000"}', "no key that fits"),
    ],
    ids=["newer", "no version", "deep", "no key"],
)
def test_an_index_that_cannot_be_understood_is_refused(folder, path, text, message):
    (folder / path).write_text(text)
    with pytest.raises(FriskError, match=message):
        look(folder)


@pytest.mark.parametrize("cloned", [False, True])
def test_links_and_huge_files_are_not_read(repository, home, key, cloned):
    outside = put(home, badge(key), "outside/1.0.0.json")
    put(repository, badge(key, version="2.0.0", ruleset="x" * MAX_FILE_BYTES))
    (repository / "badges/mail/1.0.0.json").symlink_to(outside)
    (repository / "revocations/mail").symlink_to(outside.parent)
    commit(repository)
    os.mkfifo(repository / "badges/mail/3.0.0.json")
    found, problems = look(repository.as_uri() if cloned else repository)
    assert found == []
    assert "badges/mail/1.0.0.json was ignored: it is a link" in problems
    assert "revocations/mail revokes nothing: it is a link" in problems
    assert "2.0.0.json was ignored: it is over the limit" in problems


@pytest.mark.parametrize("cloned", [False, True])
def test_a_link_in_place_of_all_revocations_is_said(repository, home, cloned):
    shutil.rmtree(repository / "revocations")
    (repository / "revocations").symlink_to(home)
    commit(repository)
    problems = look(repository.as_uri() if cloned else repository)[1]
    assert "revocations revokes nothing: it is a link" in problems


@pytest.mark.parametrize("location", ["ext::git init ran", "--upload-pack=git init ran", "fd::0"])
def test_only_plain_git_urls_are_fetched(home, location):
    with pytest.raises(FriskError, match="neither a folder nor a git URL"):
        look(location)
    assert not (home / "cache").exists()


def test_a_clone_is_refreshed_or_says_that_it_was_not(repository, home, key):
    url = repository.as_uri()
    with pytest.raises(FriskError, match="no copy"):
        look(url, offline=True)
    put(repository, badge(key))
    commit(repository)
    assert look(url) == (["1.0.0 active"], "")
    put(repository, revocation(key))
    commit(repository)
    repository.rename(home / "away")
    with pytest.raises(FriskError, match="may lack a revocation"):
        look(url)
    found, problems = look(url, offline=True)
    assert found == ["1.0.0 active"] and "not refreshed" in problems
    (home / "away").rename(repository)
    assert look(url) == (["1.0.0 revoked"], "")


@pytest.mark.parametrize("how", ["rewritten", "deleted", "changed"])
def test_a_remote_that_takes_something_back_is_refused(repository, key, stranger, how):
    put(repository, badge(key))
    commit(repository)
    file = put(repository, revocation(key))
    commit(repository)
    look(url := repository.as_uri())
    if how == "rewritten":
        git(repository, "reset", "--hard", "HEAD~")
    elif how == "deleted":
        file.unlink()
        commit(repository)
    else:
        put(repository, {"keyId": stranger.id, "publicKey": dict(stranger.public)}, layout.KEY_FILE)
        commit(repository)
    for _ in range(2):
        with pytest.raises(FriskError, match=f"append-only, but .*{how}"):
            look(url)
    assert look(url, offline=True)[0] == ["1.0.0 revoked"]


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_revocation_that_came_and_went_unseen_still_counts(repository, key, seen_before):
    put(repository, badge(key))
    commit(repository)
    if seen_before:
        look(repository.as_uri())
    file = put(repository, revocation(key))
    commit(repository)
    file.unlink()
    commit(repository)
    for _ in range(2):
        found, problems = look(repository.as_uri())
        assert found == ["1.0.0 revoked"]
        assert "revocations/mail/1.0.0.json was changed or deleted" in problems
    assert look(repository.as_uri(), "other") == ([], "")


def test_a_remote_that_never_answers_is_given_up(home, monkeypatch):
    monkeypatch.setattr("frisk_system.git.GIT_SECONDS", 0.2)
    stall = shlex.join([sys.executable, "-c", "import time; time.sleep(600)"])
    with pytest.raises(GitFailed, match="no answer"):
        Git(home, bare=False).run("ls-remote", f"--upload-pack={stall}", ".", url=".")
