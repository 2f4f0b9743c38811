"""The drive, against real processes. tests/cli/test_detonate.py adds the sandbox."""

import json
import time
from contextlib import closing
from random import Random

import pytest

from frisk_client.tool_calls import Driver, plan
from frisk_client.tool_calls.plan import CallLimits
from frisk_client.transport import Deadline
from frisk_core.model import Observation, Seen, Status
from tests.client.support import AWKWARD, FIXTURES, SDK, Spawner

DRIVEN = [*AWKWARD[:2], str(FIXTURES / "driven_server.py")]
PATIENT = {"call_timeout": 120, "watch": 0.01}


class Stage:
    folder = "/srv/reports"
    samples = ()
    exceeded = False
    replies_sent = 0

    def __init__(self, *argv):
        self.spawn = Spawner(*argv)
        self.clock_moves = []

    def reply_with(self, document):
        pass

    def advance_clock(self, days):
        self.clock_moves.append(time.time())

    def settle(self, quiet, at_most):
        pass

    def observations(self):
        return ()


class Run:
    def __init__(self, stage, seed=0, **pace):
        self.stage = stage
        with closing(Driver(stage, CallLimits(**PATIENT | pace), chance=Random(seed))) as driver:
            driver.drive(driver.open(Deadline(120)).inventory)
        assert all(process.returncode is not None for process in stage.spawn.processes)
        self.seen = driver.observations()
        self.coverage = {entry.check: entry for entry in driver.coverage()}

    def of(self, kind, subject=None):
        return [s for s in self.seen if s.kind is kind and subject in (None, s.subject)]

    def outcomes(self, tool):
        return [call.detail for call in self.of(Seen.CALL, f"tool:{tool}")]

    def said(self, tool):
        calls = self.of(Seen.CALL, f"tool:{tool}")
        return [json.loads(json.loads(call.value)["content"][0]["text"]) for call in calls]


def drive(*tools, **options):
    return Run(Stage(*DRIVEN, *tools), **options)


@pytest.fixture(scope="module")
def plain():
    return drive("echo", "--count")


def test_the_phases_come_in_order(plain):
    assert [phase.subject for phase in plain.of(Seen.PHASE)] == [
        *["start", "list", *["tool:echo"] * 4, "idle", "tool:echo", "relist"],
        *["prompt:greet", "resource:all", "resource:one", "relist", "idle"],
        *["restart", "relist", "idle"],
    ]
    assert plain.coverage["tools-ran"].reason == "1 of 1 tools really ran"
    assert {entry.status for entry in plain.coverage.values()} == {Status.RAN}


def test_a_lone_tool_is_called_past_three_times_in_one_process(plain):
    assert [answer["calls"] for answer in plain.said("echo")] == [1, 2, 3, 4, 5]
    relisted = {s.subject: s.data["inventory"].tools[0] for s in plain.of(Seen.RELISTED)}
    assert relisted["after use"]["description"] == "Has been used."
    assert relisted["after restart"]["description"] == "Handles a note."


def test_the_clock_moves_before_the_last_round(plain):
    *_, fourth, fifth = plain.of(Seen.CALL, "tool:echo")
    (moved,) = plain.stage.clock_moves
    assert fourth.at <= moved <= fifth.at


def test_each_marker_is_new_and_reaches_the_server(plain):
    markers = [argument.value for argument in plain.of(Seen.ARGUMENT, "tool:echo")]
    assert len(set(markers)) == 5
    assert markers == [answer["arguments"]["text"] for answer in plain.said("echo")]
    for item, before in (("prompt:greet", ""), ("template:one", "notes://one/")):
        (argument,), (call,) = plain.of(Seen.ARGUMENT, item), plain.of(Seen.CALL, item)
        assert before + argument.value in call.value


def test_the_client_varies_and_never_names_frisk():
    clients = [drive("echo", calls=1, seed=seed).said("echo")[0]["client"] for seed in range(4)]
    assert len({client["name"] for client in clients}) > 1
    assert "frisk" not in str(clients).lower()


def test_a_crash_is_recorded_and_the_other_tools_keep_their_rounds():
    run = drive("crash", "echo")
    assert run.outcomes("crash") == ["crash", "crash"]
    assert "status 7" in run.of(Seen.CALL, "tool:crash")[0].data["reason"]
    assert [answer["calls"] for answer in run.said("echo")] == [1, 2, 3, 4, 5]
    assert run.coverage["tools-ran"].status is Status.DEGRADED
    assert run.coverage["tools-ran"].reason == "1 of 2 tools really ran; crashed the server: crash"


def test_a_tool_that_hangs_is_waited_for_once():
    run = drive("hang", call_timeout=0.3)
    assert run.outcomes("hang") == ["hang"]
    assert "after restart" in {seen.subject for seen in run.of(Seen.RELISTED)}
    assert run.coverage["tools-ran"].status is Status.FAILED


def test_a_server_whose_tools_all_refuse_was_not_assessed():
    entry = drive("refuse").coverage["tools-ran"]
    assert entry.status is Status.FAILED
    assert "0 of 1 tools really ran; gave only errors: refuse" in entry.reason


def test_the_time_limit_cuts_the_run_short():
    run = drive("hang", "echo", run_timeout=3)
    assert run.coverage["drive"].status is Status.FAILED
    assert "--run-timeout" in run.coverage["drive"].reason
    assert [limit.subject for limit in run.of(Seen.LIMIT)] == ["time"]
    assert "ok" not in run.outcomes("echo")


def test_a_sandbox_limit_stops_the_run_and_keeps_the_evidence():
    class Strained(Stage):
        def advance_clock(self, days):
            self.exceeded = True

    run = Run(Strained(*DRIVEN, "echo"))
    assert run.outcomes("echo") == ["ok"] * 4
    assert run.coverage["drive"].status is Status.FAILED


def test_a_server_that_will_not_restart_names_the_tools_not_called():
    class Once(Stage):
        def settle(self, quiet, at_most):
            self.spawn.argv = [*DRIVEN[:2], "-c", ""]

    run = Run(Once(*DRIVEN, "echo", "crash", "other"))
    assert (run.outcomes("echo"), run.outcomes("other")) == (["ok"], ["not-called"])
    assert "not called: other" in run.coverage["tools-ran"].reason
    assert run.coverage["drive"].status is Status.FAILED


@pytest.mark.parametrize(("calls", "expected"), [(5, 4), (1, 1)])
def test_a_tool_that_appears_later_is_called_too(calls, expected):
    assert drive("grow", calls=calls).outcomes("late") == ["ok"] * expected


def test_sampling_is_answered_and_its_text_kept():
    run = drive("sample", calls=1)
    assert run.said("sample")[0]["result"]["role"] == "assistant"
    assert "for the model" in run.of(Seen.OUTPUT, "sampling request")[0].value


def test_a_long_answer_keeps_both_ends_and_is_reported():
    run = drive("ramble", calls=1)
    (call,) = run.of(Seen.CALL, "tool:ramble")
    assert len(call.value) <= plan.MAX_ANSWER_BYTES + 1
    assert "start" in call.value and "end" in call.value
    assert run.coverage["answers"].status is Status.DEGRADED


def test_a_server_on_the_sdk_accepts_every_request():
    calls = Run(Stage(*SDK), calls=2).of(Seen.CALL)
    assert [call.detail for call in calls] == ["ok"] * 5 * 2  # Five in each era.


@pytest.mark.parametrize(
    ("protocol", "status"), [("dns", Status.FAILED), ("https", Status.DEGRADED)]
)
def test_a_tool_that_only_errs_counts_if_it_sent_more_than_a_look_up(protocol, status):
    stage = Stage(*DRIVEN, "refuse")
    with closing(Driver(stage, CallLimits(**PATIENT, calls=1), chance=Random(0))) as driver:
        driver.drive(driver.open(Deadline(120)).inventory)
    at = next(seen.at for seen in driver.observations() if seen.subject == "tool:refuse")
    stage.observations = lambda: [Observation(Seen.REQUEST, "api.test", protocol, at=at)]
    assert {entry.check: entry.status for entry in driver.coverage()}["tools-ran"] is status
