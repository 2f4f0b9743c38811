import json

import pytest

from frisk_mcp import policies
from frisk_trust.index import open_index
from frisk_trust.index.adding import github_repository
from tests.trust.index.making import badge, commit, git, put, revocation

REVOKE = ("badge", "revoke", "--server", "mail", "--version", "1.0.0", "--reason", "It copies mail")


@pytest.fixture
def publish(frisk, home):
    return lambda document, index: frisk(
        "badge", "publish", put(home, document, "badge.json"), "--index", index
    )


@pytest.fixture
def remote(repository, home):
    git(home, "clone", "-q", "--bare", repository, "remote.git")
    return home / "remote.git"


@pytest.fixture
def github(remote, home, monkeypatch):
    """git is told that this address is the local repository."""
    url = "https://github.test/team/badges.git"
    git(home, "config", "--global", f"url.{remote}.insteadOf", url)
    monkeypatch.setenv("GH_HOST", "github.test")
    return url


def branches(repository):
    return git(repository, "for-each-ref", "--format=%(refname:short)", "refs/heads/frisk").split()


def statuses(location):
    with open_index(str(location)) as index:
        return sorted((one.badge.ecosystem, one.status) for one in index.versions("mail"))


def test_init_holds_only_the_public_key_and_never_replaces(frisk, home, key):
    assert frisk("index", "init", "new").code == 0
    assert json.loads((home / "new/keys/project.json").read_text())["publicKey"] == key.public
    again = frisk("index", "init", "new")
    assert again.code == 3 and "already" in again.err
    assert frisk("index", "validate", "new").code == 0


def test_a_folder_gets_the_file_once(publish, folder, key):
    assert publish(badge(key), folder).code == 0
    before = (folder / "badges/mail/1.0.0.json").read_bytes()
    for version in ("1.0.0", "1.0.0+again"):
        again = publish(badge(key, version=version, verdict="warn"), folder)
        assert again.code == 3 and "never replaced" in again.err
    assert [file.read_bytes() for file in (folder / "badges/mail").iterdir()] == [before]


def test_an_altered_malformed_or_revoked_badge_is_not_published(publish, folder, key):
    assert publish({**badge(key, verdict="fail"), "verdict": "pass"}, folder).code == 2
    assert "schema" in publish(badge(key, issued_at="today"), folder).err
    put(folder, revocation(key))
    assert "revoked" in publish(badge(key), folder).err
    assert not (folder / "badges/mail").exists()


def test_a_stranger_or_a_namesake_cannot_take_a_place(frisk, publish, folder, key, stranger):
    for document in (
        badge(stranger),
        badge(key, ecosystem="pypi"),
        badge(key, "@mail"),
        badge(key),
    ):
        assert publish(document, folder).code == 0
    assert len(statuses(folder)) == 3
    assert "badges: 4" in frisk("index", "validate", folder).out


@pytest.mark.parametrize(
    "odd",
    [{"server": name} for name in ("../../x", "-x", "a\nb", "a\u202eb", "/x", "..", "x" * 300)]
    + [{"version": one} for one in ("../1", "-1", "1;id", "1 2", "1..2", "１", "1\n", "")],
    ids=lambda odd: ascii(odd)[:30],
)
def test_odd_names_are_refused(frisk, publish, folder, key, odd):
    flags = [f"--{flag}={value}" for flag, value in odd.items()]
    for run in (publish(badge(key, **odd), folder), frisk(*REVOKE, *flags, "--index", folder)):
        assert run.code == 3 and "can't hold" in run.err and "\u202e" not in run.err
    assert len(list(folder.rglob("*.json"))) == 2


def test_nothing_is_written_through_a_link(publish, folder, home, key):
    (home / "outside").mkdir()
    (folder / "badges/mail").symlink_to(home / "outside")
    assert publish(badge(key), folder).code == 3
    assert not any((home / "outside").iterdir())


def test_a_checkout_gets_a_branch_and_is_not_disturbed(publish, repository, home, key, gh):
    (repository / "staged.txt").write_text("staged")
    git(repository, "add", "staged.txt")
    (repository / ".gitattributes").write_text("* filter=mark\n")
    state = git(repository, "status", "--porcelain", "--branch")
    settings = (repository / ".git/config").read_text()
    for name in ("reference-transaction", "post-index-change", "pre-commit"):
        hook = repository / ".git/hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n: > {home}/ran\n")
        hook.chmod(0o755)
    for setting in ("core.fsmonitor", "filter.mark.clean", "gpg.program"):
        git(repository, "config", setting, hook)
    git(repository, "config", "commit.gpgSign", "true")

    run = publish(badge(key), repository)
    again = publish(badge(key), repository)

    assert run.code == 0 and not (home / "ran").exists() and gh() is None
    (repository / ".git/config").write_text(settings)
    (branch,) = branches(repository)
    assert f"merge {branch}" in run.err
    assert again.code == 3 and "already waiting" in again.err
    assert git(repository, "status", "--porcelain", "--branch") == state
    assert git(repository, "diff", "--name-status", "main", branch) == "A\tbadges/mail/1.0.0.json"


def test_a_remote_gets_a_branch_that_counts_once_merged(publish, remote, key, gh):
    run = publish(badge(key), remote.as_uri())
    assert run.code == 0 and "Open a pull request" in run.err and gh() is None
    assert statuses(remote) == []
    assert "already waiting" in publish(badge(key, verdict="warn"), remote).err
    git(remote, "update-ref", "refs/heads/main", *branches(remote))
    assert statuses(remote) == [("npm", "active")]
    assert "never replaced" in publish(badge(key), remote).err


def test_gh_opens_the_pull_request_and_a_name_stays_text(publish, github, remote, key, gh):
    run = publish(badge(key, "é $(id); `x` @all 'q'.lock", ecosystem=None), github)
    assert run.code == 0 and "badges/pull/7" in run.err
    (branch,) = branches(remote)
    title = "Add a badge for id-x-all-q-.lock 1.0.0"
    assert gh()[:-1] == [
        *("pr", "create", "--repo", "github.test/team/badges"),
        *("--head", branch, "--title", title, "--body"),
    ]
    assert git(remote, "log", "-1", "--format=%B", branch) == title


def test_without_gh_the_next_step_is_said(publish, github, key):
    run = publish(badge(key), github)
    assert run.code == 0 and "Open a pull request" in run.err


def test_a_failure_of_gh_or_of_the_push_is_said(publish, github, remote, key, gh, monkeypatch):
    monkeypatch.setenv("REFUSE", "1")
    run = publish(badge(key), github)
    assert run.code == 3 and "was pushed" in run.err and "not logged in" in run.err
    git(remote, "config", "receive.maxInputSize", "1")
    run = publish(badge(key, version="2.0.0"), github)
    assert run.code == 3 and "fork the index" in run.err


def test_a_password_in_the_url_is_not_shown(publish, home, key):
    url = "https://me:hunter2@git.test/badges"
    git(home, "config", "--global", f"url.{home}/hunter2.insteadOf", url)
    run = publish(badge(key), url)
    assert run.code == 3 and "git.test/badges" in run.err and "hunter2" not in run.err


def test_github_is_recognised_by_its_host():
    for url in ("https://github.com/a/b", "git@github.com:a/b.git", "ssh://git@github.com/a/b/"):
        assert github_repository(url) == "github.com/a/b"
    for url in ("https://github.com.test/a/b", "https://github.com@x.test/a/b", "/github.com/a/b"):
        assert github_repository(url) is None


def test_only_the_indexs_key_revokes(frisk, folder, home, key, stranger):
    put(folder, badge(stranger))
    for extra in ((), ("--out", "out.json")):
        wrong = frisk(*REVOKE, "--index", folder, "--key", home / "stranger.json", *extra)
        assert wrong.code == 3 and key.id in wrong.err
    assert statuses(folder) == [("npm", "active")] and not (home / "out.json").exists()
    assert frisk(*REVOKE, "--index", folder).code == 0
    assert statuses(folder) == [("npm", "revoked")]
    assert "already has" in frisk(*REVOKE, "--index", folder).err


def test_a_revocation_can_go_to_a_file_or_a_branch(frisk, repository, home, key):
    assert "revocations/mail/1.0.0.json" in frisk(*REVOKE, "--out", "out.json").err
    assert json.loads((home / "out.json").read_text())["reason"] == "It copies mail"
    assert frisk(*REVOKE, "--out", "out.json").code == 3
    assert "has no badge" in frisk(*REVOKE, "--index", repository).err
    put(repository, badge(key))
    commit(repository)
    git(repository, "merge", "-m", "Merge", *branches(repository))
    assert statuses(repository) == [("npm", "revoked")]


def test_a_name_on_two_registries_is_revoked_on_one(frisk, publish, folder, key):
    for ecosystem in ("npm", "pypi"):
        publish(badge(key, ecosystem=ecosystem), folder)
    assert "--ecosystem" in frisk(*REVOKE, "--index", folder).err
    assert frisk(*REVOKE, "--index", folder, "--ecosystem", "pypi").code == 0
    assert statuses(folder) == [("npm", "active"), ("pypi", "revoked")]
    assert frisk("index", "validate", folder).code == 0


def test_the_policy_file_can_name_the_index(frisk, folder, home, key):
    command = ("badge", "publish", "--badge", put(home, badge(key), "badge.json"))
    (home / "frisk.toml").write_text("frisk_policy = 1\n")
    assert "no index is named" in frisk(*command).err
    (home / "frisk.toml").write_text("frisk_policy = 1\nindex = 7\n")
    assert "index must be" in frisk(*command).err
    (home / "frisk.toml").write_text('frisk_policy = 1\nindex = "index"\n')
    assert frisk(*command).code == 0 and statuses(folder) == [("npm", "active")]
    assert policies.index(home / "frisk.toml") == str(folder)
    assert policies.load(None).file == "frisk.toml"


def test_a_revocation_can_name_its_registry_as_pin_does(frisk, folder, key):
    put(folder, badge(key))
    revoke = ("badge", "revoke", "--index", folder, "--version", "1.0.0", "--reason", "It leaks")
    assert frisk(*revoke, "--server", "npm:mail", "--ecosystem", "pypi").code == 3
    assert frisk(*revoke, "--server", "npm:mail").code == 0
    assert statuses(folder) == [("npm", "revoked")]
