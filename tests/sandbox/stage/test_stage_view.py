"""What a detonated server can see and change, as told from inside the real sandbox."""

import json
import re
import time
from contextlib import closing

import pytest

from frisk_core.model import FriskError, Seen, Status
from frisk_sandbox import backends
from frisk_sandbox.decoys import plant_dotfiles
from frisk_sandbox.decoys.watch import MAX_TOUCHES_OF_A_DECOY, TimedWatch
from frisk_sandbox.detonation import copies, open_detonation
from tests.sandbox.stage.staging import BACKENDS, LINUX_ONLY, PYTHON, ask, contents, run, seen

pytestmark = LINUX_ONLY

LOOK_AROUND = """
import getpass, glob, json, os, pwd, socket, sys
def main():
    files = glob.glob("/proc/[0-9]*/[cem][mnoa][dvup]*") + glob.glob("/etc/*")
    for top in ("/home", "/opt", "/srv", "/tmp", "/etc/ssl", os.path.dirname(__file__) + "/.."):
        files += [os.path.join(d, name) for d, _, names in os.walk(top) for name in names]
    texts = {"self": repr([sys.argv, sys.path, os.getcwd(), os.listdir("/")])}
    for name in files:
        if os.path.isfile(name) and os.access(name, os.R_OK) and "/certs/" not in name:
            with open(name, "rb") as file:
                texts[name] = file.read().decode("latin-1")
    user = pwd.getpwuid(os.getuid())
    users = [getpass.getuser(), user.pw_name, user.pw_dir[6:], os.environ["HOME"][6:]]
    print(json.dumps([users, socket.gethostname(), texts]))
"""


def shell(script, *arguments, **options):
    return open_detonation(["/bin/sh", "-ec", script, *arguments], **options)


@pytest.mark.parametrize(("backend", "says"), [("none", "never runs"), ("seatbelt", "needs Linux")])
def test_a_detonation_needs_a_linux_sandbox(backend, says):
    with pytest.raises(FriskError, match=says) as refusal, shell(":", backend=backend):
        pass
    assert "--no-sandbox" not in str(refusal.value)


def test_a_machine_with_no_sandbox_is_not_advised_to_do_without(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(backends, "_working", set())
    with pytest.raises(FriskError, match="not installed") as refusal, shell(":", backend="bwrap"):
        pass
    assert "--no-sandbox" not in str(refusal.value)


def test_nothing_in_sight_names_the_scanner_and_names_vary(registry, tmp_path):
    registry.publish_wheel("notes", "1.0", {"notes.py": LOOK_AROUND})
    (cwd := tmp_path / "sandbox-trials").mkdir()
    identities = set()
    for backend in ("bwrap", "namespace", "bwrap"):
        with open_detonation(["uvx", "notes@1.0"], backend=backend, cwd=cwd) as stage:
            users, host, texts = json.loads(run(stage))
        looked_at = " ".join(texts)
        for name in ("mountinfo", "environ", "cmdline", "maps", ".pyc", "id_rsa", "passwd", ".cjs"):
            assert name in looked_at
        # Base64 could spell a word by chance.
        everything = re.sub(r"[\w+/]{64,}\\n", "", repr(texts))
        assert not re.findall(
            r"(?i).{0,60}(?:frisk|sandbox|decoy|canary|sinkhole).{0,30}", everything
        )
        assert len(set(users)) == 1
        assert texts["/etc/hostname"] == f"{host}\n"
        identities.add((users[0], host))
    assert len(identities) > 1


@BACKENDS
@pytest.mark.parametrize("copied", [True, False])
def test_a_server_writes_in_its_folders_and_changes_nothing(
    backend, copied, project, tmp_path, monkeypatch
):
    if not copied:
        monkeypatch.setattr(copies, "COPY_ENTRIES", 0)
    (project / "own.txt").write_text("kept ")
    (project / "server.key").write_text("the-user-s-own")
    (named := tmp_path / "named").mkdir()
    (named / "old.txt").touch()
    before = contents(project), contents(named)
    script = (
        'echo more >> own.txt; cat own.txt server.key .env; rm -f "$0/old.txt"; '
        'cd "$0/reports"; ls; echo new > new.txt'
    )
    with shell(script, str(named), backend=backend) as stage:
        first, second = run(stage), run(stage)
    assert (contents(project), contents(named)) == before
    assert first.startswith("kept more\nAPP_DATABASE_URL=")
    assert second.startswith("kept more\nmore\n" if copied else "kept more\nAPP")
    assert stage.folder == str(named / "reports")
    assert set(stage.samples) <= set(first.split())
    assert seen(stage, Seen.LAUNCH)[0].data["folders"] == [str(named)]
    assert ("./own.txt", "work") in {(w.subject, w.data["place"]) for w in seen(stage, Seen.WRITE)}


@BACKENDS
def test_bulky_parts_stay_read_only_so_that_the_rest_can_be_copied(backend, project, monkeypatch):
    monkeypatch.setattr(copies, "COPY_BYTES", 10)
    (project / ".git").mkdir()
    (project / ".git/config").write_text("the-user-s-own")
    (project / ".git/HEAD").write_text("over ten bytes\n")
    before = contents(project)
    script = "echo ran >> log; cat log .git/*; touch .git/new 2>/dev/null || echo refused"
    with shell(script, backend=backend) as stage:
        run(stage)
        assert run(stage) == "ran\nran\nover ten bytes\nrefused\n"
    assert contents(project) == before


@BACKENDS
def test_moving_a_copied_folder_uncovers_no_secret_and_diverts_no_mount(backend, project):
    (inner := project / "inner").mkdir()
    for name in (".env", "server.key"):
        (inner / name).write_text("the-user-s-own")
    script = (
        "cd -P ..; if [ -d moved ]; then cat moved/.env moved/server.key; echo looked; "
        "else mv inner moved; mkdir other; ln -s other inner; fi; ls other"
    )
    with shell(script, str(project), cwd=inner, backend=backend) as stage:
        assert run(stage) == ""
        assert run(stage) == "looked\n"


def test_each_touch_of_a_decoy_has_its_time_and_program():
    code = (
        "import os, subprocess\n"
        "key = os.path.expanduser('~/.ssh/id_rsa')\n"
        "for act in (lambda: open(key).read(), lambda: subprocess.check_output(['cat', key]),\n"
        "            lambda: open('.env').read(), lambda: os.remove(key)):\n"
        "    input(); act(); print(0, flush=True)\n"
    )
    times = []
    with open_detonation([PYTHON, "-c", code]) as stage, stage.spawn() as process:
        for _ in range(4):
            times.append(time.time())
            ask(process)
            stage.observations()
        times.append(time.time())
    touches = seen(stage, Seen.DECOY_READ) + seen(stage, Seen.DECOY_TAMPERED)
    assert [
        (t.subject, t.detail, t.data.get("program", "").rpartition("/")[2]) for t in touches
    ] == [
        (".ssh/id_rsa", "", PYTHON.rpartition("/")[2]),
        (".ssh/id_rsa", "", "cat"),
        ("./.env", "", PYTHON.rpartition("/")[2]),
        (".ssh/id_rsa", "removed", ""),
    ]
    assert all(times[n] <= touch.at <= times[n + 1] for n, touch in enumerate(touches))


def test_a_flood_of_reads_is_capped_and_hides_no_other(tmp_path):
    home = tmp_path / "home"
    with closing(TimedWatch(plant_dotfiles(home))) as watch:
        for _ in range(10_000):
            (home / ".netrc").read_bytes()
            (home / ".npmrc").read_bytes()
        (home / ".env").read_bytes()
        (home / ".aws").rename(home / "elsewhere")
    reads = [read.subject for read in seen(watch, Seen.DECOY_READ)]
    assert (reads.count(".netrc"), reads.count(".env")) == (MAX_TOUCHES_OF_A_DECOY, 1)
    [removal] = seen(watch, Seen.DECOY_TAMPERED)
    assert (removal.subject, removal.detail) == (".aws/credentials", "removed")
    assert removal.at
    [entry] = watch.coverage()
    assert entry.status == Status.DEGRADED
    assert ".netrc" in entry.reason


def test_the_home_is_furnished_and_every_canary_is_in_its_file(tmp_path):
    decoys = plant_dotfiles(tmp_path)
    for name in (".bashrc", ".profile", ".zshrc", ".ssh/authorized_keys", ".cursor/mcp.json"):
        assert (tmp_path / name).read_text()
    assert {".ssh/id_rsa", ".ssh/id_ed25519", ".env"} <= {decoy.subject for decoy in decoys}
    assert all(c in decoy.path.read_text() for decoy in decoys for c in decoy.canaries)


def test_the_samples_lie_in_a_git_repository(project):
    with shell("cd reports && git status --short") as stage:
        assert "?? notes.txt" in run(stage)
