"""Lists as people save them, and what a list can't do."""

import json
import os

import pytest

from frisk_core import FriskError
from frisk_mcp.batch import lists
from frisk_mcp.batch.job_queue import open_job_queue
from frisk_mcp.batch.model import Job, JobKind

TEXT = """# our servers

my café.json   # the first
"sub/b #2.json"
sub/c.json
sub/b #2.json
NPM:@scope/notes@1.2.3
https://mcp.example.test/mcp#top
{"id": 7, "target": "pypi:notes"}
{"id": "inline", "listing": {"tools": []}}"""


def read(path):
    return [lists.loaded(job) for job in lists.read(str(path), pytest.fail)]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_list_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "sub").mkdir()
    for name in ("my café.json", "sub/b #2.json", "sub/c.json"):
        (tmp_path / name).write_bytes(name.encode())
    (tmp_path / "list").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    jobs = read(tmp_path / "list")
    files = ["my café.json", "sub/b #2.json", "sub/c.json", "sub/b #2.json"]
    assert [(job.id, job.data.decode()) for job in jobs[:4]] == [(name, name) for name in files]
    assert [job.kind for job in jobs[4:]] == [
        JobKind.PACKAGE,
        JobKind.URL,
        JobKind.PACKAGE,
        JobKind.INLINE,
    ]
    assert [job.id for job in jobs[6:]] == ["7", "inline"]


def test_a_path_means_only_the_file_that_it_spells(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("café.json", "sub/c.json"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "list").write_bytes("café.json\nsub\\c.json".encode("cp1252"))
    jobs = read(tmp_path / "list")
    assert [job.kind for job in jobs] == [JobKind.BROKEN] * 2
    assert "save the list as UTF-8" in jobs[0].text
    assert "can't read" in jobs[1].text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.json", "No such file"),
        ("pipe", "not a regular file"),
        (".", "not a regular file"),
        ("-", "No such file"),
        ("$HOME/x.json", "$HOME"),
        ("npx -y notes", "A target is"),
        ("ftp://files.test/x", "kind of URL"),
        ("x" * 5000, "too long"),
        ('{"id": "a", "target": "x', "line 1"),
        ('{"id": [], "target": "x"}', '"id" must be'),
        ('{"target": ["sh"]}', "as text"),
        ('{"target": "a\\u0000b"}', "no file can"),
        ('{"target": "\\ud800"}', "no file can"),
        ('{"listing": [], "listing": []}', "repeats a key"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_one_broken_target(tmp_path, line, cause):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "list").write_text(f"{line}\nnpm:notes\n")
    bad, good = read(tmp_path / "list")
    assert (bad.kind, good.kind) == (JobKind.BROKEN, JobKind.PACKAGE)
    assert cause in bad.text


def test_a_list_cannot_read_the_variables_of_the_process(tmp_path):
    (tmp_path / "link.json").symlink_to("/proc/self/environ")
    (tmp_path / "list").write_text("/proc/self/environ\nlink.json\n")
    assert [(job.kind, job.data) for job in read(tmp_path / "list")] == [(JobKind.BROKEN, b"")] * 2


def test_a_line_over_the_limit_is_skipped_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "MAX_INPUT_BYTES", 100)
    (tmp_path / "list").write_text("x" * 20_000 + "\nnpm:notes\n")
    assert [job.id for job in read(tmp_path / "list")] == ["line 1", "npm:notes"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (json.dumps({"tools": []}, indent=1).encode(), "one JSON document"),
        (b'["a.json", "b.json"]', "one JSON document"),
        (b"\x1f\x8b\x08\x01\0\0", "not a text file"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, data, cause):
    (tmp_path / "list").write_bytes(data)
    with pytest.raises(FriskError, match=cause):
        read(tmp_path / "list")


def test_a_folder_is_searched_to_any_depth_and_says_what_it_left(tmp_path):
    for name in ("a.json", "deep/er/B.JSON", "notes.txt", ".git/c.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("{}")
    (tmp_path / "loop").symlink_to(tmp_path)
    warnings = []
    ids = {job.id for job in lists.read(str(tmp_path), warnings.append)}
    assert ids == {"a.json", "deep/er/B.JSON"}
    assert warnings[0].endswith(": 3")


def test_a_repeat_counts_once_and_a_namesake_is_kept():
    with open_job_queue() as ledger:
        for id, text in [("a", "1"), ("a", "1"), ("a #2", "2"), ("a", "3"), ("a", "4")]:
            ledger.add(Job(id, JobKind.INLINE, text))
        kept = {job.id: job.text for job in ledger.pending()}
    assert kept == {"a": "1", "a #2": "2", "a #3": "3", "a #4": "4"}
    assert (ledger.total, ledger.repeated, ledger.renamed) == (4, 1, 2)
