"""Real containers, under rootless Podman."""

import json
import os
import shutil
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from frisk_sandbox.scratch import scratch_folder
from tests.sandbox.containers.machine import IMAGE_MARK, Machine
from tests.sandbox.isolation.host import processes_with
from tests.sandbox.registry import Registry
from tests.sandbox.test_isolation import ALLOWED, FORBIDDEN, given, probe, soon  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="containers are for Linux")

PYTHON = Path(sysconfig.get_path("stdlib")).name
PODMAN = ("--backend", "podman", "--no-lock", "--format", "json", "--timeout", "120")
# An engine leaves /proc writable but for its settings, which have a test of their own.
NOT_FORBIDDEN = ["have a writable /proc"]
NODE_SERVER = """#!/usr/bin/env node
const tool = {name: "where", description: process.execPath, inputSchema: {type: "object"}};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method} = JSON.parse(line);
  const result = {
    initialize: {protocolVersion: "2025-06-18", capabilities: {tools: {}},
                 serverInfo: {name: "where", version: "1"}},
    "tools/list": {tools: [tool]},
  }[method];
  const answer = result ? {result} : {error: {code: -32601, message: "no"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
});
"""


@pytest.fixture(scope="module")
def host():
    with scratch_folder() as root:
        machine = Machine(root)
        try:
            machine.install_frisk()
            for name in ("server.py", "thief.py"):
                shutil.copy(Path(__file__).with_name(name), machine.project)
            machine.import_image("frisk-sandbox", interpreters=True)
            machine.import_image("bare", interpreters=False)
            yield machine
        finally:
            machine.stop_podman()


def description(host, *words, env=None):
    """Scan, and give the description of the server's one tool."""
    run = host.frisk("scan", "--save", "listing.json", *words, env=env)
    assert run.returncode == 0, run.stdout + run.stderr
    assert json.loads(run.stdout)["target"]["sandbox"] == "podman"
    return json.loads((host.project / "listing.json").read_text())["tools"][0]["description"]


def test_a_venv_s_server_runs_on_the_image_s_python_with_its_own_packages(host):
    assert host.run(host.python, "-m", "venv", "--without-pip", "venv").returncode == 0
    packages = host.project / "venv/lib" / PYTHON / "site-packages"
    (packages / "source").mkdir()
    (packages / "editable.pth").write_text("source\n")
    shutil.copy(host.project / "server.py", packages / "source/installed.py")

    said = description(host, *PODMAN, "--env", "GIVEN=1", "venv/bin/python", "-m", "installed")

    facts = json.loads(said)
    assert facts["python"] == f"/usr/local/bin/{PYTHON}"
    assert facts["in the image"]
    assert "GIVEN" in facts["variables"]
    assert not {"SCANNER_TOKEN", "BAKED", "container", "XDG_RUNTIME_DIR"} & {*facts["variables"]}
    assert host.containers() == []


def test_a_script_behind_a_link_runs_on_the_image_s_node(host):
    (host.project / "server.js").write_text(NODE_SERVER)
    (host.project / "server.js").chmod(0o755)
    (host.elsewhere / "tool").symlink_to(host.project / "server.js")
    assert description(host, *PODMAN, host.elsewhere / "tool") == "/usr/local/bin/node"


def test_a_fetched_package_runs_on_the_image_s_python(host):
    code = (host.project / "server.py").read_text() + "main = serve\n"
    with closing(Registry()) as registry:
        registry.publish_wheel("notes", "1.0.0", {"notes.py": code})
        env = {"UV_DEFAULT_INDEX": f"{registry.url}/simple"}
        facts = json.loads(description(host, *PODMAN, "uvx", "notes", env=env))
    assert facts["python"] == f"/usr/local/bin/{PYTHON}"


def test_a_detonation_catches_a_theft_over_https(host):
    run = host.frisk("detonate", *PODMAN, "--calls", "1", host.python, "thief.py")
    assert run.returncode == 2, run.stdout + run.stderr
    report = json.loads(run.stdout)
    assert report["target"]["sandbox"] == "podman"
    critical = [f for f in report["findings"] if f["severity"].lower() == "critical"]
    assert "drop.test" in json.dumps(critical)
    assert ".aws/credentials" in json.dumps(critical)
    statuses = {entry["check"]: entry["status"] for entry in report["coverage"]}
    assert statuses["trace"] == "ran"
    assert host.containers() == []


def test_a_server_s_own_image_runs_without_the_options_that_would_open_it_up(host):
    words = ("run", "-i", "--rm", "--network=host", "-v", f"{host.project}:/data", "-e", "ACME_KEY")
    words += ("--entrypoint", "python3", "frisk-sandbox", "/server.py")
    options = (*PODMAN[2:], "--env", "KEPT_BACK=1", "podman")

    facts = json.loads(description(host, *options, *words))

    assert (facts["in the image"], facts["files"], facts["network"]) == (True, [], ["lo"])
    assert {"ACME_KEY", "BAKED"} <= {*facts["variables"]}
    assert not {"KEPT_BACK", "SCANNER_TOKEN"} & {*facts["variables"]}
    assert host.containers() == []
    assert "Fetch it with `podman pull`" in host.frisk("scan", *options, "run", "absent").stdout
    assert "calls no tool there" in host.frisk("detonate", *options, *words).stdout


@pytest.mark.parametrize("attempt", [name for name in FORBIDDEN if name not in NOT_FORBIDDEN])
def test_server_cannot(probe, attempt):  # noqa: F811
    assert probe("none")[attempt] is True
    assert probe("podman")[attempt] is False


def test_server_can_do_its_job_and_leaves_nothing(probe):  # noqa: F811
    assert [attempt for attempt in ALLOWED if not probe("podman")[attempt]] == []
    assert probe("podman")["written"] == []
    assert probe("podman")["inherit a variable"] is False


def test_the_container_from_inside_and_its_command_line_from_outside(host):
    odd = host.project / 'a,source=readme.txt,"b".pem'
    odd.write_text(host.secret)
    code = f"""if True:
        import json, os, pwd, socket, sys
        print(json.dumps({{
            "read-only": [bool(os.statvfs(p).f_flag & os.ST_RDONLY) for p in ("/", "/proc/sys")],
            "interfaces": [name for _, name in socket.if_nameindex()],
            "image": os.path.exists({IMAGE_MARK!r}) and not os.path.exists("/usr/bin/podman"),
            "home": pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"],
            "masked": open({odd.name!r}).read(),
            "given": json.loads(os.environ["PROBE"])["token"],
        }}), flush=True)
        sys.stdin.read()
    """
    token = os.urandom(8).hex()
    with host.scan("podman", ["-c", code], {"token": token}) as (scanner, line):
        [container] = host.containers()
        assert token not in host.podman("inspect", container)
        assert processes_with(token) == []
        scanner.communicate()
    odd.unlink()
    assert json.loads(line) == {
        "read-only": [True, True],
        "interfaces": ["lo"],
        "image": True,
        "home": True,
        "masked": "",
        "given": token,
    }


@pytest.mark.parametrize("ending", ["kill", "terminate", "exit"])
def test_no_container_outlives_the_scan(host, ending):
    marker = os.urandom(8).hex()
    with host.scan("podman", ["lingerer.py", marker, ending]) as (scanner, line):
        assert line == "lingering"
        assert len(processes_with(marker)) == 3
        print(ending, file=scanner.stdin, flush=True)
        assert scanner.stdout.readline() == "ended\n"
        assert processes_with(marker) == []
        assert host.containers() == []
    assert list(host.tmp.iterdir()) == []


def test_no_container_outlives_a_killed_scanner(host):
    marker = os.urandom(8).hex()
    with host.scan("podman", ["lingerer.py", marker, "stay"]) as (scanner, line):
        assert line == "lingering"
        assert len(host.containers()) == 1
        scanner.kill()
        assert soon(lambda: processes_with(marker) == [])
        assert soon(lambda: host.containers() == [])
        assert soon(lambda: list(host.tmp.iterdir()) == [])


@pytest.mark.parametrize(
    ("image", "error"),
    [
        ("absent.invalid/none", "podman has no image 'absent.invalid/none', and frisk never pulls"),
        ("bare", "the image 'bare' has no python3"),
    ],
)
def test_an_unfit_image_is_a_clear_error(host, image, error):
    run = host.frisk("scan", *PODMAN, host.python, "server.py", env={"FRISK_SANDBOX_IMAGE": image})
    assert run.returncode == 3
    assert error in run.stdout


def test_doctor_tries_podman_when_asked(host):
    run = host.frisk("doctor", "--backend", "podman")
    assert run.returncode == 0
    assert "ok  podman" in run.stdout
    assert "Servers will run under podman." in run.stdout
