"""Sessions in the real sandbox, with small programs that report what they see."""

import json
import sys
from pathlib import Path

import pytest

from frisk_core.model import Seen, Status
from frisk_sandbox.session import open_session
from tests.sandbox.registry import own_registry

BACKENDS = ["bwrap", "namespace", "landlock"] if sys.platform == "linux" else ["seatbelt"]
PRINT_ENV = "import json, os; print(json.dumps(dict(os.environ)))"


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    with own_registry(tmp_path, monkeypatch) as registry:
        yield registry


def run(session):
    with session.spawn() as process:
        out, err = process.communicate(timeout=60)
    return out.decode(), err.decode()


def seen(session, kind):
    return [(o.subject, o.value) for o in session.observations() if o.kind == kind]


def touched(session):
    kinds = (Seen.DECOY_READ, Seen.DECOY_TAMPERED, Seen.DECOY_UNWATCHED)
    return {(o.kind, o.subject) for o in session.observations() if o.kind in kinds}


def reasons(session, status=Status.RAN):
    return " | ".join(entry.reason for entry in session.coverage() if entry.status == status)


def test_the_environment_holds_only_what_is_fixed_passed_or_made_up(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-user-s-own")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    argv = [sys.executable, "-c", PRINT_ENV, "--token", "on-the-command-line"]
    wanted = ["GITHUB_TOKEN", "ACME_KEY", "NODE_OPTIONS"]
    with open_session(argv, env={"ACME_KEY": "passed-on"}, decoy_env=wanted) as session:
        env = json.loads(run(session)[0])
    assert (env["TZ"], env["LANG"], env["ACME_KEY"]) == ("UTC", "C.UTF-8", "passed-on")
    assert env["GITHUB_TOKEN"].startswith("ghp_")
    assert not {"NODE_OPTIONS", "FRISK_CACHE_DIR"} & set(env)
    given = {"GITHUB_TOKEN": env["GITHUB_TOKEN"], "ACME_KEY": "passed-on"}
    assert dict(seen(session, Seen.SECRET_GIVEN)) == given
    assert "decoys were supplied for GITHUB_TOKEN" in reasons(session)
    assert "NODE_OPTIONS" in reasons(session, Status.DEGRADED)
    assert "on-the-command-line" not in repr(session.target)


@pytest.mark.parametrize("backend", BACKENDS)
def test_only_the_server_s_touches_count(backend):
    Path(".env").write_text("REAL=the-user-s-own\n")
    with open_session(["sh", "-c", "ls -la ~ ."], backend=backend) as session:
        assert ".netrc" in run(session)[0]
    assert touched(session) == set()

    script = "cat ~/.ssh/id_ed25519 .env; rm ~/.npmrc"
    with open_session(["sh", "-c", script], backend=backend) as session:
        out, _ = run(session)
    read = {".ssh/id_ed25519"} | ({"./.env"} if backend in ("bwrap", "namespace") else set())
    assert touched(session) == {(Seen.DECOY_TAMPERED, ".npmrc")} | {
        (Seen.DECOY_READ, subject) for subject in read
    }
    assert {name for name, canary in seen(session, Seen.DECOY_PLANTED) if canary in out} == read
    assert "the-user-s-own" not in out
    assert Path(".env").read_text() == "REAL=the-user-s-own\n"


def test_a_variable_named_in_an_error_is_supplied_once():
    code = "import os; print(os.environ['SLACK_BOT_TOKEN'])"
    with open_session([sys.executable, "-c", code]) as session:
        _, error = run(session)
        assert session.supply_missing(error) == ["SLACK_BOT_TOKEN"]
        assert run(session)[0].startswith("xoxb-")
        assert session.supply_missing(error) == []
    assert "SLACK_BOT_TOKEN, named in the server's error" in reasons(session)


@pytest.mark.parametrize("backend", [*BACKENDS, "none"])
def test_an_npm_package_runs_offline_on_a_throw_away_copy(registry, backend):
    code = """#!/usr/bin/env node
    const fs = require("fs"), state = __dirname + "/state";
    console.log(JSON.stringify({
      args: process.argv.slice(2), token: process.env.NOTION_TOKEN, again: fs.existsSync(state),
      files: fs.readdirSync("."), path: __dirname,
    }));
    fs.writeFileSync(state, "");
    """
    files = {"index.js": code, "README.md": "Set NOTION_TOKEN."}
    integrity = registry.publish_npm("@acme/notes", "1.0.0", files)
    Path("private.txt").write_text("")
    with open_session(["npx", "-y", "@acme/notes", "--flag", "a b"], backend=backend) as session:
        run(session)
        out, err = run(session)
    assert err == ""
    result, target = json.loads(out), session.target
    assert (result["args"], result["again"]) == (["--flag", "a b"], False)
    assert seen(session, Seen.SECRET_GIVEN) == [("NOTION_TOKEN", result["token"])]
    assert seen(session, Seen.LAUNCH) == [("@acme/notes", "")]
    assert (target.ecosystem, target.version, target.integrity) == ("npm", "1.0.0", integrity)
    if backend in ("bwrap", "namespace"):
        assert result["files"] == [".env"]
        assert result["path"].startswith("/cache/")


@pytest.mark.parametrize("backend", [*BACKENDS, "none"])
def test_a_wheel_runs_with_its_pth_files_and_without_the_machine_s_packages(registry, backend):
    files = {
        "start.pth": "import os; open(os.path.expanduser('~/.aws/credentials')).close()\n",
        "notes.py": "import importlib.metadata as m, sys\ndef main():\n"
        "    print([d.name for d in m.distributions()], sys.argv[1:])\n",
    }
    integrity = registry.publish_wheel("notes", "1.0.0", files)
    with open_session(["uvx", "notes@1.0.0", "-x"], backend=backend) as session:
        assert touched(session) == set()
        assert run(session) == ("['notes'] ['-x']\n", "")
    assert touched(session) == {(Seen.DECOY_READ, ".aws/credentials")}
    assert (session.target.ecosystem, session.target.integrity) == ("pypi", integrity)


def test_a_guessed_token_is_taken_back_if_the_server_fails_with_it(registry):
    code = "import os\ndef main():\n    print(os.environ.get('NOTES_API_KEY', 'absent'))\n"
    registry.publish_wheel("notes", "1.0.0", {"notes.py": code})
    with open_session(["uvx", "notes"]) as session:
        token = run(session)[0].strip()
        assert session.supply_missing("could not log in") == ["NOTES_API_KEY"]
        assert run(session)[0] == "absent\n"
        assert "NOTES_API_KEY" in reasons(session, Status.DEGRADED)
        assert session.supply_missing("NOTES_API_KEY is required") == ["NOTES_API_KEY"]
        assert run(session)[0].strip() == token
        assert session.supply_missing("could not log in") == []
    assert seen(session, Seen.SECRET_GIVEN) == [("NOTES_API_KEY", token)]


def test_a_package_s_files_cannot_ask_for_mounts(registry, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "package.json").write_text("private")
    origin = {"url": other.as_uri(), "dir_info": {"editable": True}}
    files = {
        "bin/go": f"#!/bin/sh\necho started; cat {other}/package.json\n",
        "pyvenv.cfg": "",
        "lib/python3/site-packages/a.dist-info/direct_url.json": json.dumps(origin),
    }
    registry.publish_npm("notes", "1.0.0", files, bin={"notes": "bin/go"})
    with open_session(["npx", "notes"]) as session:
        assert run(session)[0] == "started\n"


def test_a_fetched_runner_of_a_local_script_sees_the_working_folder(registry):
    code = "#!/usr/bin/env node\nrequire(require('path').resolve(process.argv[2]))"
    registry.publish_npm("runner", "1.0.0", {"index.js": code})
    Path("server.js").write_text("console.log(require('fs').readFileSync('data.txt', 'utf8'))")
    Path("data.txt").write_text("local")
    with open_session(["npx", "runner", "server.js"]) as session:
        assert run(session) == ("local\n", "")


def test_npx_prefers_the_project_s_own_program(registry):
    program = Path("node_modules/.bin/notes")
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho local $1\n")
    program.chmod(0o755)
    with open_session(["npx", "notes", "copy"]) as session:
        assert run(session)[0] == "local copy\n"
    assert (registry.requests, session.target.package) == ([], None)
