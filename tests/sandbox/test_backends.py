"""Starting, limiting and choosing sandboxes."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from frisk_core.model import FriskError
from frisk_sandbox import backends
from frisk_sandbox.backends import how_to_get_a_sandbox
from frisk_sandbox.backends.seatbelt import Seatbelt, profile
from frisk_sandbox.plan import Limits, Mode, Mount, SandboxError
from frisk_sandbox.planner import build_plan
from frisk_sandbox.scratch import scratch_folder
from tests.sandbox.isolation.host import SANDBOXES

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces")
every_backend = pytest.mark.parametrize("name", [*SANDBOXES, "none"])
every_sandbox = pytest.mark.parametrize("name", SANDBOXES)


@pytest.fixture
def make_plan(tmp_path):
    def make(backend, *argv, env=None, **options):
        for folder in ("home", "work"):
            (tmp_path / folder).mkdir(exist_ok=True)
        return build_plan(
            argv,
            backend=backend,
            home=tmp_path / "home",
            env=env or {},
            cwd=tmp_path / "work",
            local=True,
            **options,
        )

    return make


def output(backend, plan):
    stdout, stderr = backend.spawn(plan).communicate(timeout=60)
    return (stdout + stderr).decode()


@every_backend
def test_arguments_and_variables_arrive_untouched(make_plan, name):
    backend = backends.choose(name)
    awkward = ["", "a b", "it's", '"$1" $(id) `id`', "two\nlines\n", "\\n", "é\udcff", "*"]
    env = {"PLAIN": "x\n'y'", "with-dash.dot": "$HOME", "UID": "7", "_line": "kept"}
    code = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
    plan = make_plan(backend, sys.executable, "-c", code, *awkward, env=env)
    arguments, seen = json.loads(output(backend, plan))
    assert arguments == awkward
    assert {key: seen[key] for key in env} == env


@every_backend
def test_a_servers_crash_is_its_own(make_plan, name):
    backend = backends.choose(name)
    server = backend.spawn(make_plan(backend, "sh", "-c", "echo 'bwrap: forged' >&2; exit 7"))
    assert server.communicate() == (b"", b"bwrap: forged\n")
    assert server.returncode == 7


@every_backend
def test_a_program_that_vanished_is_a_set_up_failure(make_plan, name):
    backend = backends.choose(name)
    plan = replace(make_plan(backend, "true"), argv=("/usr/bin/no-such-server",))
    with pytest.raises(SandboxError, match="no-such-server is not there to run"):
        backend.spawn(plan)


@linux_only
@every_sandbox
def test_a_failed_mount_is_a_set_up_failure(make_plan, tmp_path, name):
    backend = backends.choose(name)
    plan = make_plan(backend, "true", extra_mounts=[Mount(tmp_path / "gone", tmp_path / "gone")])
    with pytest.raises(SandboxError, match=f"{name} sandbox could not be set up: .*gone.*doctor"):
        backend.spawn(plan)


@every_backend
def test_servers_outlive_the_threads_that_started_them(make_plan, name):
    backend = backends.choose(name)
    plan = make_plan(backend, "cat")
    with ThreadPoolExecutor(6) as pool:
        servers = list(pool.map(backend.spawn, [plan] * 6))
    said = [server.communicate(b"%d" % n, timeout=60)[0] for n, server in enumerate(servers)]
    assert said == [b"0", b"1", b"2", b"3", b"4", b"5"]


@linux_only
@every_backend
def test_limits_are_set_but_never_on_address_space(make_plan, name):
    backend = backends.choose(name)
    kinds = "(r.RLIMIT_DATA, r.RLIMIT_FSIZE, r.RLIMIT_NOFILE, r.RLIMIT_CORE, r.RLIMIT_AS)"
    code = f"import resource as r; print([r.getrlimit(kind)[1] for kind in {kinds}])"
    limits = Limits(data_bytes=2**29, file_bytes=2**20, open_files=99)
    plan = replace(make_plan(backend, sys.executable, "-c", code), limits=limits)
    assert json.loads(output(backend, plan)) == [2**29, 2**20, 99, 0, -1]


@linux_only
@every_sandbox
def test_memory_folders_are_sized_and_the_rest_is_read_only(make_plan, name):
    backend = backends.choose(name)
    script = """
        for folder in /tmp /var/tmp /dev/shm; do head -c 2000000 /dev/zero > $folder/f; done
        for folder in / /dev /etc /usr /home; do touch $folder/f; done
    """
    plan = replace(make_plan(backend, "sh"), limits=Limits(tmpfs_bytes=2**20))
    errors = backend.spawn(plan).communicate(script.encode())[1]
    assert (errors.count(b"No space left"), errors.count(b"Read-only file system")) == (3, 5)


@linux_only
@every_sandbox
def test_processes_are_limited(make_plan, name):
    backend = backends.choose(name)
    plan = make_plan(backend, "grep", "processes", "/proc/self/limits")
    assert output(backend, replace(plan, limits=Limits(processes=77))).split()[2:4] == ["77", "77"]


@every_sandbox
def test_node_can_fetch_under_the_limits(make_plan, name):
    backend = backends.choose(name)
    code = "fetch('data:,fetched').then(r => r.text()).then(console.log)"
    code += "; new WebAssembly.Memory({initial: 1})"  # what its HTTP parser needs
    assert output(backend, make_plan(backend, "node", "-e", code)) == "fetched\n"


@linux_only
@every_sandbox
def test_server_holds_only_its_three_pipes(make_plan, name):
    backend = backends.choose(name)
    listing = output(backend, make_plan(backend, "ls", "/proc/self/fd"))
    assert listing.split() == ["0", "1", "2", "3"]  # the last is the listing itself


@every_backend
def test_each_start_gets_a_fresh_view_of_the_package(make_plan, tmp_path, name):
    backend = backends.choose(name)
    package = tmp_path / "a,b:c d"
    (package / "dist").mkdir(parents=True)
    (package / "dist/state").write_text("0")
    script = 'printf 1 >> "$0"; cat "$0"'
    plan = make_plan(backend, "sh", "-c", script, f"{package}/dist/state", package_dir=package)
    assert [output(backend, plan), output(backend, plan)] == ["01", "01"]
    assert (package / "dist/state").read_text() == "0"


@linux_only
def test_a_bubblewrap_without_overlays_gets_a_copy(make_plan, tmp_path, monkeypatch):
    old = tmp_path / "bin/bwrap"
    old.parent.mkdir()
    old.write_text(
        "#!/bin/sh\ngrep -qa overlay-src /proc/self/fd/$2 && echo refused > "
        f'{tmp_path}/log && exit 1\nexec {shutil.which("bwrap")} "$@"\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    test_each_start_gets_a_fresh_view_of_the_package(make_plan, tmp_path, "bwrap")
    assert (tmp_path / "log").read_text() == "refused\n"


@linux_only
def test_choice_prefers_bubblewrap_and_falls_back(tmp_path, monkeypatch):
    assert backends.choose().name == "bwrap"
    assert [row[0] for row in backends.diagnose() if row[1]] == ["bwrap", "namespace", "landlock"]
    monkeypatch.setattr(backends, "_working", {"none"})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert backends.choose().name == "namespace"
    assert "bubblewrap is not installed" in backends.diagnose()[0][2]

    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: uid map: denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    assert backends.choose().name == "namespace"
    monkeypatch.setattr(backends, "_SANDBOXES", ("bwrap",))
    with pytest.raises(SandboxError, match=r"no sandbox.*uid map: denied.*--no-sandbox"):
        backends.choose()


def test_unknown_and_foreign_back_ends_are_refused():
    with pytest.raises(FriskError, match="Choose from bwrap, namespace, landlock, seatbelt, none"):
        backends.choose("chroot")
    with pytest.raises(FriskError, match="not for this system"):
        backends.choose("seatbelt" if sys.platform == "linux" else "bwrap")


@linux_only
@pytest.mark.parametrize(
    ("path", "value", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "Install bubblewrap"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0", "max_user_namespaces=15000"),
        (".dockerenv", "", "container"),
    ],
)
def test_advice_fits_the_cause(tmp_path, path, value, advice):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(value + "\n")
    assert advice in how_to_get_a_sandbox(tmp_path)


def test_seatbelt_profile_follows_the_plan(make_plan, tmp_path):
    odd = tmp_path / 'odd") (allow default) ("'
    odd.mkdir()
    (odd / ".env").write_text("KEY=1")
    plan = make_plan(Seatbelt(), "true", str(odd))
    text, paths = profile(plan)
    names = {path: f'(subpath (param "{name}"))' for name, path in paths.items()}
    rules = text.splitlines()

    assert rules[:2] == ["(version 1)", "(deny default)"]
    assert "allow default" not in text
    assert text.count("(") == text.count(")")
    assert rules.index(f"(allow file-read* file-map-executable {names[odd]})") < rules.index(
        f"(deny file-read* file-write* {names[odd / '.env']})"
    )
    home = names[tmp_path / "home"]
    wide = [r for r in rules if r.startswith("(allow") and ("write*" in r or "network" in r)]
    assert len(wide) == 2
    assert all(home in rule for rule in wide)
    assert plan.env["HOME"] == str(tmp_path / "home")
    assert Mount(Path("/tmp").resolve(), Path("/tmp").resolve(), Mode.EMPTY) in plan.mounts
    assert names[Path("/tmp").resolve()] not in text
    assert "(allow network* " in profile(replace(plan, network=True))[0]


def test_scratch_folder_is_private_and_removal_follows_no_link(tmp_path):
    (tmp_path / "kept").write_text("")
    with pytest.raises(KeyError), scratch_folder() as folder:
        assert folder.stat().st_mode & 0o777 == 0o700
        (folder / "link").symlink_to(tmp_path)
        raise KeyError
    assert not folder.exists()
    assert (tmp_path / "kept").exists()


def test_no_scratch_space_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(SandboxError, match="TMPDIR"), scratch_folder():
        pass
