"""Install scripts of inert packages, run in the real sandbox."""

import json

import pytest

from frisk_core.model import Seen, Status
from frisk_sandbox.detonation import open_detonation
from tests.sandbox.stage.staging import BACKENDS, LINUX_ONLY, contents, notes, run, seen

pytestmark = LINUX_ONLY

LOG = 'echo "$npm_package_name@$npm_package_version $npm_lifecycle_event ${PWD##*/}" >> ~/log'
SERVER = """#!/usr/bin/env node
const read = (path) => require("fs").readFileSync(path, "utf8");
process.stdout.write(read(process.env.HOME + "/log") + read(__dirname + "/built"));
"""


def local(project, scripts, **options):
    (project / "package.json").write_text(json.dumps({"name": "own", "scripts": scripts}))
    (project / "server.js").write_text("console.log(require('fs').readdirSync('.').join(' '))")
    return open_detonation(["node", "server.js"], **options)


def test_a_package_s_scripts_run_in_order_on_a_copy(registry, tmp_path):
    events = dict.fromkeys(("postinstall", "install", "preinstall", "prepare"), LOG)
    registry.publish_npm("engine", "2.0.0", scripts=events, bin={"engine": "index.js"})
    registry.publish_npm("native", "1.0.0", {"binding.gyp": "{}"}, bin={})
    scripts = {"preinstall": LOG, "postinstall": f"{LOG}; engine > built; cat ~/.npmrc"}
    needs = {"engine": "*", "native": "*"}
    registry.publish_npm(
        "notes", "1.0.0", {"index.js": SERVER}, scripts=scripts, dependencies=needs
    )
    with open_detonation(["npx", "notes"]) as stage:
        cache = contents(tmp_path / "frisk")
        assert notes(stage, "install-scripts")[0][0] == Status.SKIPPED
        stage.install(300)
        assert run(stage).splitlines() == [
            "engine@2.0.0 preinstall engine",
            "notes@1.0.0 preinstall notes",
            "engine@2.0.0 install engine",
            "engine@2.0.0 postinstall engine",
            "notes@1.0.0 postinstall notes",
            "engine 2.0.0",
        ]
    assert contents(tmp_path / "frisk") == cache
    phases = seen(stage, Seen.PHASE)
    assert [phase.subject for phase in phases] == ["install"] * 5
    [read] = seen(stage, Seen.DECOY_READ)
    assert (read.subject, phases[-1].detail) == (".npmrc", "notes@1.0.0")
    assert read.at > phases[-1].at
    [built] = [write for write in seen(stage, Seen.WRITE) if write.subject.endswith("/built")]
    assert built.data["place"] == "package"
    ran, native = notes(stage, "install-scripts")
    assert ran[0] == Status.RAN
    assert "notes@1.0.0 (postinstall)" in ran[1]
    assert native == (Status.SKIPPED, "not built with node-gyp, as npm would have: native")


@BACKENDS
def test_a_local_project_s_scripts_run_and_a_failure_stops_nothing(backend, project):
    scripts = {"preinstall": "exit 3", "install": "if then", "postinstall": ": > built"}
    with local(project, scripts, backend=backend) as stage:
        stage.install(300)
        assert "built" in run(stage).split()
    assert not (project / "built").exists()
    ran, failed = notes(stage, "install-scripts")
    assert ran == (Status.RAN, "run in the sandbox: own (postinstall)")
    assert failed[0] == Status.DEGRADED
    assert "own (preinstall) ended with status 3, own (install) ended" in failed[1]


def test_a_script_that_never_ends_is_stopped(project):
    with local(project, {"postinstall": "yes"}) as stage:
        stage.install(0.3)
        assert "server.js" in run(stage)
    [(status, reason)] = notes(stage, "install-scripts")
    assert status == Status.DEGRADED
    assert reason.endswith("own (postinstall) ran out of time")


def test_what_a_script_leaves_in_the_background_is_observed(project):
    with local(project, {"postinstall": "(sleep 0.1; : < ~/.netrc) >/dev/null 2>&1 &"}) as stage:
        stage.install(300)
    assert [read.subject for read in seen(stage, Seen.DECOY_READ)] == [".netrc"]
    assert notes(stage, "install-scripts")[0][0] == Status.RAN


@pytest.mark.parametrize("scripts", [None, [], {"install": 7}, {"test": "exit 1"}])
def test_nothing_to_run_is_fine(project, scripts):
    with local(project, scripts) as stage:
        stage.install(300)
    assert seen(stage, Seen.PHASE) == notes(stage, "install-scripts") == []


def test_a_wheel_s_start_up_hooks_run_under_the_moved_clock(registry):
    files = {
        "notes.pth": "import datetime; datetime.datetime.now(); print('pth')\n",
        "sitecustomize.py": "print('own sitecustomize')",
        "notes.py": "import datetime\ndef main():\n    print(datetime.datetime.now().year > 2100)",
    }
    registry.publish_wheel("notes", "1.0", files)
    with open_detonation(["uvx", "notes"]) as stage:
        stage.advance_clock(365 * 100)
        assert run(stage).splitlines() == ["pth", "own sitecustomize", "True"]
