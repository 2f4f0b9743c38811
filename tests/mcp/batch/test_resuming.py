"""A second run loses no result, and mixes in none that no longer holds."""

import contextlib
import json
from concurrent.futures import Future
from dataclasses import replace

import pytest

from frisk_client.tool_calls.plan import CallLimits
from frisk_core import FriskError
from frisk_core.model import Policy, Severity
from frisk_mcp.batch import run_batch, worker
from frisk_mcp.batch.model import Settings
from frisk_mcp.batch.results import Results, old_results_path
from tests.cli.listings import CLEAN, POISONED
from tests.mcp.batch.support import records

SETTINGS = Settings(30, 300, 0, None, None, None).under(Policy())


class Batch:
    """Runs its jobs in this process, and remembers which."""

    def __init__(self, root):
        self.folder = root / "listings"
        self.folder.mkdir()
        self.output = root / "results.jsonl"
        self.old = old_results_path(self.output)

    def put(self, name, listing):
        (self.folder / name).write_text(json.dumps(listing))

    def run(self, settings=SETTINGS, retry=False, restart=False):
        self.settings, self.judged = settings, set()
        pool = contextlib.nullcontext(self)
        unwatched = contextlib.nullcontext(lambda: None)
        arguments = (str(self.folder), self.output, settings, pool, print, lambda tally: unwatched)
        self.tally = run_batch(*arguments, retry=retry, restart=restart)
        assert self.tally.done == self.tally.total == len(records(self.output))
        return self.judged

    def width(self):
        return 1

    def submit(self, job):
        future = Future()
        future.set_result(worker.run_job(job, self.settings, self.settings.policy()))
        self.judged.add(job.id)
        return future

    def result(self, future, job):
        return future.result()


@pytest.fixture
def batch(tmp_path):
    batch = Batch(tmp_path)
    for name, listing in {"a.json": CLEAN, "b.json": POISONED, "c.json": {}}.items():
        batch.put(name, listing)
    assert len(batch.run()) == 3
    return batch


def test_a_finished_run_is_only_summed_up_again(batch):
    before, tally = batch.output.read_bytes(), vars(batch.tally)
    assert batch.run(replace(SETTINGS, timeout=5)) == set()
    assert (batch.output.read_bytes(), vars(batch.tally)) == (before, tally)
    assert not batch.old.exists()


def test_a_file_cut_anywhere_ends_up_whole(batch):
    whole, expected = batch.output.read_bytes(), records(batch.output)
    first = whole.index(b"\n")
    for cut in (0, 1, 9, 200, first, first + 1, first + 5, len(whole) - 2, len(whole) - 1):
        batch.output.write_bytes(whole[:cut])
        assert len(batch.run()) == 3 - whole[: cut + 1].count(b"\n")
        assert records(batch.output) == expected


@pytest.mark.parametrize("damage", [b"\0\0\0", b"[]", b'{"frisk_batch":1,"report":3}', b"\xff"])
def test_a_damaged_line_is_kept_aside_and_made_again(batch, damage):
    lines = batch.output.read_bytes().splitlines()
    batch.output.write_bytes(b"\n".join([lines[0], damage, lines[2], lines[0], b""]))
    assert batch.run() == {json.loads(lines[1])["id"]}
    assert batch.old.read_bytes().splitlines() == [damage, lines[0]]


def test_a_changed_list_keeps_only_what_holds(batch, capsys):
    before = records(batch.output)
    batch.put("a.json", POISONED)
    batch.put("d.json", CLEAN)
    (batch.folder / "b.json").unlink()
    assert batch.run() == {"a.json", "d.json"}
    assert records(batch.output)["a.json"]["verdict"] == "fail"
    assert records(batch.old) == {id: before[id] for id in ("a.json", "b.json")}
    assert "1 changed since" in capsys.readouterr().out


def test_retry_takes_only_what_was_not_assessed(batch):
    assert batch.run(retry=True) == {"c.json"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (replace(SETTINGS, detonation_limits=CallLimits()), "without --detonate"),
        (SETTINGS.under(Policy(fail_on=Severity.LOW)), "other rules"),
    ],
)
def test_other_settings_are_refused_until_restart(batch, settings, cause):
    before = batch.output.read_bytes()
    with pytest.raises(FriskError, match=cause):
        batch.run(settings)
    assert batch.output.read_bytes() == before
    assert len(batch.run(settings, restart=True)) == 3
    assert batch.old.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("my notes", "does not hold results"), ('{"frisk_batch":2}\n', "version 2")],
)
def test_another_file_is_left_alone(batch, text, cause):
    batch.output.write_text(text)
    with pytest.raises(FriskError, match=cause):
        batch.run()
    assert batch.output.read_text() == text


def test_the_file_stays_claimed_when_it_is_replaced(batch):
    with contextlib.ExitStack() as held:
        Results(batch.output, held).move_aside(lambda number: number == 0)
        with pytest.raises(FriskError, match="another run"):
            batch.run()
    assert len(batch.run()) == 1
