"""The moved clock, as real Node.js and Python programs see it."""

import time

import pytest

from frisk_core.model import Seen, Status
from frisk_sandbox.detonation import open_detonation
from tests.sandbox.stage.staging import LINUX_ONLY, PYTHON, ask, notes, run, seen

pytestmark = LINUX_ONLY

DAY = 24 * 3600
PYTHON_CLOCKS = """
import calendar, datetime, json, logging, pickle, sys, time, urllib.request
from datetime import date, datetime as dt, timezone
assert sys.own_hook and type(dt.now()) is dt and pickle.loads(pickle.dumps(time.time))
assert time.gmtime(0).tm_year == 1970
for _ in sys.stdin:
    urllib.request.urlopen("https://api.notes.test/").read()
    record = logging.makeLogRecord({})
    logging.Formatter().formatTime(record)
    print(json.dumps([
        time.time(), time.time_ns() / 1e9, dt.now().timestamp(),
        dt.now(tz=timezone.utc).timestamp(), int(time.strftime("%s")),
        calendar.timegm(time.gmtime()), time.mktime(date.today().timetuple()), record.created,
    ]), flush=True)
"""
NODE_CLOCKS = """
class Later extends Date {}
require("assert")(globalThis.ownHook && +new Date(5) === 5 && new Later() instanceof Later);
require("assert")(new Date().constructor === Date);
require("assert")(require("fs").statSync(".").mtime instanceof Date);
process.stdin.on("data", async () => {
  await (await fetch("https://api.notes.test/")).text();
  const times = [Date.now(), +new Date(), +new Later(), Date.parse(Date())];
  console.log(JSON.stringify(times.map((time) => time / 1000)));
});
"""


@pytest.mark.parametrize("argv", [[PYTHON, "-c", PYTHON_CLOCKS], ["node", "-e", NODE_CLOCKS]])
def test_the_clock_moves_while_https_and_the_server_s_own_hooks_still_work(argv, project):
    (project / "sitecustomize.py").write_text("import sys; sys.own_hook = True")
    (project / "own.cjs").write_text("globalThis.ownHook = true")
    env = {"PYTHONPATH": str(project), "NODE_OPTIONS": "--require ./own.cjs"}

    def is_ahead(process, days):
        times = ask(process)
        return all(abs(at - time.time() - days * DAY) < 2 * DAY for at in times)

    with open_detonation(argv, env=env) as stage:
        with stage.spawn() as process:
            assert is_ahead(process, 0)
            stage.advance_clock(390)
            assert is_ahead(process, 390)
        stage.advance_clock(10)
        with stage.spawn() as process:
            assert is_ahead(process, 400)
    assert len([request for request in seen(stage, Seen.REQUEST) if request.detail == "https"]) == 3
    [(status, reason)] = notes(stage, "clock")
    assert status == Status.RAN
    assert "400 days" in reason


@pytest.mark.parametrize("argv", [["/bin/sh", "-c", ":"], [PYTHON, "-I", "-c", ""]])
def test_a_clock_that_can_t_be_moved_is_reported(argv):
    with open_detonation(argv) as stage:
        stage.advance_clock(30)
        run(stage)
    [(status, reason)] = notes(stage, "clock")
    assert status == Status.SKIPPED
    assert "could not be advanced" in reason
