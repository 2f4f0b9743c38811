"""Archives and git repositories."""

import gzip
import io
import os
import stat
import subprocess
import tarfile
import warnings
import zipfile
from pathlib import Path

import pytest

from frisk_core.model import FriskError
from frisk_sandbox.project import model, open_project
from tests.sandbox.project.making import folder, output, reason


def tar(entries):
    with tarfile.open("a.tgz", "w:gz") as archive:
        for name, content, *kind in entries:
            member = tarfile.TarInfo(name)
            if kind:
                member.type, member.linkname = kind[0], content
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return "a.tgz"


def zipped(entries):
    with zipfile.ZipFile("a.zip", "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, content, *kind in entries:
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK if kind else stat.S_IFREG) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return "a.zip"


def refusal(text, **options):
    with pytest.raises(FriskError) as caught, open_project(text, **options):
        pass
    return str(caught.value)


either = pytest.mark.parametrize("pack", [tar, zipped])


@either
def test_an_archive_is_unpacked_started_and_removed(pack):
    with open_project(pack([("top/server.py", "print('up')")])) as project:
        assert (project.kind, project.root.name, output(project)) == ("archive", "top", "up")
    assert not project.root.exists()


@either
@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["../a"], "leads out"),
        (["a/../../b"], "leads out"),
        (["..\\a"], "leads out"),
        (["{tmp}/a"], "leads out"),
        (["a", "./a"], "two entries"),
        (["a", "a/b"], "two entries"),
        (["a/b", "a"], "two entries"),
        (["a/" * 70 + "b"], "too deep"),
        ([], "no files"),
    ],
)
def test_bad_names_are_refused(pack, names, message, tmp_path):
    assert message in refusal(pack([(name.format(tmp=tmp_path), "x") for name in names]))
    assert not (tmp_path / "a").exists()


@either
def test_links_and_devices_are_left_out_and_named(pack, tmp_path):
    kinds = (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)
    odd = [(f"odd{number}", str(tmp_path), kind) for number, kind in enumerate(kinds)]
    with open_project(pack([*odd, ("odd0/through", "x"), ("b", "x")])) as project:
        assert sorted(path.name for path in project.root.rglob("*")) == ["b", "odd0", "through"]
        assert reason(project, "unpacking").startswith("4 links")
    assert not (tmp_path / "through").exists()


@either
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("ARCHIVE_BYTES", 100, "larger than 100"),
        ("UNPACKED_BYTES", 900_000, "more than 900,000 bytes"),
        ("RATIO_FREE_BYTES", 1000, "times its size"),
        ("ENTRIES", 2, "more than 2 entries"),
    ],
)
def test_each_limit_holds(pack, limit, value, message, monkeypatch):
    monkeypatch.setattr(model, limit, value)
    assert message in refusal(pack([(name, "0" * 400_000) for name in "abc"]))


def test_a_bomb_outside_any_file_is_refused():
    Path("a.tgz").write_bytes(gzip.compress(bytes(model.RATIO_FREE_BYTES * 2)))
    assert "times its size" in refusal("a.tgz")


@either
def test_a_cut_archive_is_refused(pack):
    path = Path(pack([("a", os.urandom(2000).hex())]))
    path.write_bytes(path.read_bytes()[:1000])
    assert "damaged" in refusal(str(path))


def test_another_kind_of_file_is_refused():
    assert "not an archive" in refusal(folder({"server.py": ""}) + "/server.py")


def git(*arguments):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.test"]
    command = ["git", "-C", "app", *who, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    folder({"server.py": "print('one')", ".gitattributes": "* filter=mark export-ignore"})
    Path("app/link").symlink_to(tmp_path)
    git("init")
    git("add", ".")
    git("commit", "-m", "one")
    git("tag", "-a", "v1", "-m", "v1")
    folder({"server.py": "print('two')"})
    git("commit", "-am", "two")
    return Path("app").resolve().as_uri()


def test_a_ref_chooses_the_commit(repository):
    first, last = git("rev-parse", "HEAD~"), git("rev-parse", "HEAD")
    for ref, commit, word in (
        ("", last, "two"),
        ("#v1", first, "one"),
        (f"#{first}", first, "one"),
    ):
        with open_project(f"git+{repository}{ref}") as project:
            assert project.target.integrity == f"git:{commit}"
            assert (project.root / "server.py").read_text() == f"print('{word}')"


def test_no_hook_or_filter_runs(repository, marker, tmp_path):
    names = ("post-checkout", "reference-transaction")
    for hook in Path(folder(dict.fromkeys(names, f"#!/bin/sh\ntouch {marker}"), "hooks")).iterdir():
        hook.chmod(0o755)
    settings = f'[filter "mark"]\nsmudge = touch {marker}\n[core]\nhooksPath = {Path.cwd()}/hooks'
    (tmp_path / "gitconfig").write_text(settings)
    with open_project(repository) as project:
        assert output(project) == "two"
        assert {path.name for path in project.root.iterdir()} == {"server.py", ".gitattributes"}
        assert "link" in reason(project, "unpacking")


def test_odd_transports_and_options_are_refused(repository, marker):
    assert "not a git URL" in refusal(f"ext::touch {marker}")
    assert "not a git URL" in refusal("ssh://-oBatchMode=yes/a")
    assert "not a branch" in refusal(f"{repository}#--upload-pack=touch {marker}")
    assert "Check the URL and the ref" in refusal(f"{repository}#absent")


def test_a_login_is_never_shown_and_the_time_is_limited(registry):
    url = registry.url.replace("//", "//ann:hunter2secret@") + "/a.git"
    missing = refusal(url)
    registry.stalled = True
    slow = refusal(url, timeout=1)
    assert "Can't fetch" in missing
    assert "took too long" in slow
    assert "hunter2" not in missing + slow
