import shutil

import pytest

from frisk_trust.index import layout
from tests.trust.index.making import badge, commit, git, opened, put, revocation


def test_each_kind_of_fault_is_named(frisk, folder, key, stranger):
    put(folder, badge(key))
    put(folder, revocation(key))
    put(folder, badge(key, version="5.0.0-A"))
    (folder / "README.md").write_text("Our badges")
    assert frisk("index", "validate", folder).code == 0
    twin = badge(key, verdict="warn")
    faults = {
        "signature": put(folder, {**badge(key), "server": "x"}, "badges/x/1.0.0.json"),
        "schema": put(folder, badge(key, "y", issued_at="today")),
        "belongs at badges/z/": put(folder, badge(key, "z"), "badges/mail/2.0.0.json"),
        "belongs at revocations/z/": put(folder, revocation(key, "z"), "revocations/1.json"),
        "duplicate": put(folder, twin, layout.places(opened(twin))[1]),
        "only in case": put(folder, badge(key, version="5.0.0-a")),
        "not by the index's key": put(folder, revocation(stranger, version="2")),
        "not a badge": put(folder, revocation(key), "badges/r/1.0.0.json"),
        "stray file; only": put(folder, {}, "badges/mail/notes.txt"),
        "stray file; keep": put(folder, {}, "conftest.py"),
        "link": folder / "LICENSE",
    }
    faults["link"].symlink_to("README.md")
    run = frisk("index", "validate", folder)
    said = dict(line.split(": ", 1) for line in run.out.splitlines())
    assert run.code == 2 and f"faults: {len(faults)}," in run.out
    for words, path in faults.items():
        assert words in said[path.relative_to(folder).as_posix()]


@pytest.mark.parametrize("nested", [False, True])
def test_a_change_may_only_add(frisk, folder, home, key, nested):
    root = home / "project" if nested else folder
    if nested:
        folder = shutil.move(folder, root / "trust")
    git(root, "init", "-q", "-b", "main")
    put(folder, badge(key))
    revoked = put(folder, revocation(key))
    commit(root)
    put(folder, badge(key, version="2.0.0"))
    assert frisk("index", "validate", folder, "--base", "main").code == 0
    put(folder, badge(key, verdict="warn"))
    revoked.unlink()
    commit(root)
    assert frisk("index", "validate", folder).code == 0
    run = frisk("index", "validate", folder, "--base", "HEAD~")
    assert run.code == 2
    assert "badges/mail/1.0.0.json: it was changed" in run.out
    assert "revocations/mail/1.0.0.json: it was deleted" in run.out


def test_a_change_cannot_bring_its_own_key(frisk, repository, key, stranger, monkeypatch):
    put(repository, {"keyId": stranger.id, "publicKey": dict(stranger.public)}, layout.KEY_FILE)
    put(repository, revocation(stranger))
    (repository / "frisk.toml").write_text('frisk_policy = 1\nindex = "elsewhere"\n')
    commit(repository)
    monkeypatch.chdir(repository)
    run = frisk("index", "validate", "--base", "HEAD~")
    assert run.code == 2 and "keys/project.json: it was changed" in run.out
    assert f"not by the index's key {key.id}" in run.out


@pytest.mark.parametrize("base", ["missing", "", "--output=x"])
def test_an_unknown_base_is_no_pass(frisk, repository, base):
    run = frisk("index", "validate", repository, f"--base={base}")
    assert run.code == 3 and "finds no commit" in run.err
