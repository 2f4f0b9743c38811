"""Command lines and plans as data. The `docker` here is a script, and reaches no daemon."""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from frisk_sandbox import backends
from frisk_sandbox.backends.container_engines import Docker, Image
from frisk_sandbox.backends.container_plan import Contents, fit, with_files
from frisk_sandbox.mounts import made_up_files
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="containers are for Linux")

PLAN = LaunchPlan(("/bin/sh", "--key=s3cret"), {"TOKEN": "s3cret"}, Path("/"), ())
IMAGE = Contents("small", ("/img",), {name: f"/img/{name}" for name in ("sh", "node", "python3")})
# `run` starts what follows the image's id, right here.
STAND_IN = """#!/bin/sh
echo "$@" >> "$0.log"
case $1 in
context) echo {address} ;;
info) echo '["name=seccomp"{options}]' ;;
image) {image} ;;
container) echo {pid} ;;
run) while [ "$1" != sha256:1 ]; do shift; done; shift; exec /usr/bin/env "$@" ;;
esac
"""


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """Put a stand-in, and nothing else, on PATH. Give the file of its calls."""

    def install(**answers):
        usual = {"address": f"unix://{tmp_path}/none", "options": "", "pid": 0}
        usual["image"] = """echo 'sha256:1 ["PATH=/bin"]'"""
        (tmp_path / "docker").write_text(STAND_IN.format_map(usual | answers))
        (tmp_path / "docker").chmod(0o755)
        return tmp_path / "docker.log"

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(backends, "_containers", {})
    return install


def command(plan):
    words = Docker().command(plan, Image("sha256:1", ()), "name", (7, 8), Path("/unused"))
    return words[words.index("run") :]


def test_docker_s_command_line_isolates_and_holds_no_secret(docker):
    docker()
    mounts = (
        Mount(Path("/scratch"), Path("/home/dev"), Mode.WRITABLE),
        Mount(Path("/p"), Path("/p")),
        Mount(Path("/p/.ssh"), Path("/p/.ssh"), Mode.MASKED),
        Mount(Path("/tmp"), Path("/tmp"), Mode.EMPTY),
    )
    words = command(replace(PLAN, mounts=mounts))
    size = PLAN.limits.tmpfs_bytes
    assert set(words[: words.index("sha256:1")]) >= {
        *("--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
        *("--pull=never", "--rm", "--name=name", "--user=7:8", "--log-driver=none"),
        f"--pids-limit={PLAN.limits.processes}",
        "--mount=type=bind,source=/scratch,target=/home/dev,bind-recursive=disabled",
        "--mount=type=bind,source=/p,target=/p,bind-recursive=disabled,readonly",
        f"--tmpfs=/p/.ssh:ro,mode=755,nosuid,nodev,size={size}",
        f"--tmpfs=/tmp:rw,exec,mode=1777,nosuid,nodev,size={size}",
    }
    assert "s3cret" not in " ".join(words)


def test_a_file_s_name_does_not_become_an_option(docker):
    docker()
    odd = Path('/p/a,source=/b,"c"')
    [option] = (w for w in command(replace(PLAN, mounts=(Mount(odd, odd),))) if "--mount" in w)
    assert next(csv.reader([option.removeprefix("--mount=")]))[1:3] == [
        f"source={odd}",
        f"target={odd}",
    ]
    for mount in (Mount(odd, Path("/a:rw"), Mode.MASKED), Mount(odd, Path("/a\nb"))):
        with pytest.raises(SandboxError, match="can't be given the path"):
            command(replace(PLAN, mounts=(mount,)))


def test_a_rootful_daemon_can_scan_but_is_refused_for_watching(docker):
    log = docker()
    backend = backends.choose("docker")
    with backend.spawn(replace(PLAN, argv=("/bin/sh", "-c", "echo $TOKEN"))) as server:
        assert server.communicate()[0] == b"s3cret\n"
    calls = log.read_text()
    name = calls.rpartition("--name=")[2].split()[0]
    assert calls.endswith(f"rm --force --volumes {name}\n")
    assert "s3cret" not in calls

    with pytest.raises(SandboxError, match=r"as root here.*won't detonate it unwatched"):
        backend.spawn(replace(PLAN, on_ready=(print,)))
    assert log.read_text() == calls


def test_a_pid_that_is_not_the_container_s_is_refused(docker):
    docker(options=',"name=rootless"', pid=2**30)
    with pytest.raises(SandboxError, match="first process can't be seen"):
        backends.choose("docker")


def test_a_daemon_on_another_machine_is_never_asked(docker):
    log = docker(address="tcp://daemon.invalid:2375")
    with pytest.raises(SandboxError, match="over the network"):
        backends.choose("docker")
    assert [call.split()[0] for call in log.read_text().splitlines()] == ["context"]


def test_a_container_is_the_last_resort_and_needs_its_image(docker, monkeypatch):
    log = docker(image="echo 'Error: No such image: x' >&2; exit 1")
    assert backends.choose().name in ("bwrap", "namespace")
    assert [row[:2] for row in backends.diagnose_containers(())] == [
        ("podman", False),
        ("docker", None),
    ]
    assert not log.exists()

    monkeypatch.setattr(backends, "_working", set())
    monkeypatch.setattr(backends, "_trial", lambda name: "refused.")
    with pytest.raises(SandboxError, match=r"podman is not installed.*docker has no image 'mine'"):
        backends.choose(image="mine")
    docker()
    assert backends.choose(image="mine").name == "docker"


def test_packages_need_their_own_version_of_python(tmp_path):
    (tmp_path / "lib/python3.99/site-packages").mkdir(parents=True)
    (tmp_path / "pyvenv.cfg").touch()
    plan = replace(PLAN, argv=(str(tmp_path / "bin/python"), "-m", "server"))
    with pytest.raises(SandboxError, match=r"'small' has no python3\.99.*--sandbox-image"):
        fit(plan, IMAGE)
    fitted = fit(plan, replace(IMAGE, programs={"python3.99": "/img/python3.99"}))
    assert fitted.argv == ("/img/python3.99", "-m", "server")
    assert fitted.env["PYTHONUSERBASE"] == str(tmp_path)


def test_a_program_of_the_system_comes_from_the_image_or_not_at_all():
    assert fit(PLAN, IMAGE).argv[0] == "/img/sh"
    with pytest.raises(SandboxError, match="has no cat"):
        fit(replace(PLAN, argv=("/bin/cat",)), IMAGE)


def test_a_folder_keeps_its_masks_behind_a_link(tmp_path):
    real, link = tmp_path.resolve() / "real", tmp_path.resolve() / "link"
    (real / ".ssh").mkdir(parents=True)
    link.symlink_to("real")
    inner = tmp_path.resolve() / "inner"
    inner.symlink_to("real/.ssh/key")
    (real / ".ssh/key").touch()
    mounts = (Mount(real, real), Mount(real / ".ssh", real / ".ssh", Mode.MASKED))
    links = {link: "real", inner: "real/.ssh/key"}
    assert fit(replace(PLAN, mounts=mounts, links=links), IMAGE).mounts == (
        Mount(real, link),
        Mount(real / ".ssh", link / ".ssh", Mode.MASKED),
        *mounts,
    )


def test_the_made_up_user_has_the_container_s_ids(tmp_path):
    plan = with_files(
        replace(PLAN, files=made_up_files("dev", "/home/dev", "pc")), tmp_path, (7, 8)
    )
    texts = {str(mount.target): mount.source.read_text() for mount in plan.mounts}
    assert texts["/etc/passwd"].startswith("dev:x:7:8:dev:/home/dev:")
    assert texts["/etc/group"].startswith("dev:x:8:\n")
