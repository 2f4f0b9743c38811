"""What a command gets to see, checked from inside a real sandbox."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from uv import find_uv_bin

from frisk_core.model import FriskError
from frisk_sandbox.backends import choose
from frisk_sandbox.mounts import private
from frisk_sandbox.planner import build_plan
from tests.sandbox.isolation.host import SANDBOXES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS denies, and mounts nothing")


class Machine:
    def __init__(self, root, backend):
        self.home, self.scratch, self.backend = root / "ann", root / "scratch", choose(backend)
        self.scratch.mkdir()
        self.project = self.write("project/readme.txt", "hello").parent
        self.write("diary.txt", "PRIVATE")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
        return path

    def link(self, name, destination):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).symlink_to(destination)
        return self.home / name

    def plan(self, *argv, **options):
        options = {"env": {}, "cwd": self.project, "local": True} | options
        return build_plan(list(map(str, argv)), backend=self.backend, home=self.scratch, **options)

    def run(self, *argv, **options):
        return self._output(self.plan(*argv, **options), b"")

    def shell(self, script, *named, **options):
        """Run a script whose own words name nothing, as it arrives on standard input."""
        return self._output(self.plan("sh", "-s", "--", *named, **options), script.encode())

    def sees(self, *argv, **options):
        """All the text that this command could read under the real home."""
        plan = self.plan(*argv, **options)
        reader = ("/bin/sh", "-c", f"grep -rhI . {self.home}")
        return self._output(replace(plan, argv=reader), b"")

    def _output(self, plan, given):
        return b"".join(self.backend.spawn(plan).communicate(given, timeout=60)).decode().strip()


@pytest.fixture(params=SANDBOXES)
def machine(request, tmp_path, monkeypatch):
    machine = Machine(tmp_path, request.param)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.delenv("PYENV_VERSION", raising=False)
    return machine


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_secret_files_are_masked_in_the_working_folder_and_in_named_ones(machine):
    for name in (".env", "a/.env.local", "b/ID_RSA", ".aws/config", ".git/config", "real-env"):
        machine.write(f"project/{name}", "PRIVATE")
    machine.link("project/a/.env", "../real-env")
    machine.write("project/.env.example", "example")
    machine.write("project/b/.env/pyvenv.cfg", "venv")
    os.mkfifo(machine.project / "pipe")
    assert sorted(machine.sees("true").split()) == ["example", "hello", "venv"]
    assert sorted(machine.sees("true", ".", local=False).split()) == ["example", "hello", "venv"]
    assert machine.shell("test -p pipe || echo masked") == "masked"


def test_a_fetched_server_does_not_see_the_working_folder(machine):
    assert machine.shell("pwd; ls -A; touch log", local=False) == str(machine.project)


@pytest.mark.parametrize("name", ["{home}", "..", "../..", "/", "to-home", "--root={home}", "/tmp"])
def test_naming_the_home_or_above_gives_a_folder_but_not_the_home(machine, name):
    machine.link("project/to-home", machine.home)
    name = name.format(home=machine.home)
    script = f'test -d "${{1#*=}}" && echo folder; cat {machine.home}/diary.txt 2>/dev/null'
    assert machine.shell(script, name) == "folder"
    assert "shown empty" in machine.plan("true", name).notes[0]


def test_in_the_home_only_the_named_script_is_seen(machine):
    machine.write("server.py", "import os; print(os.listdir())")
    assert machine.run(sys.executable, "server.py", cwd=machine.home) == "['server.py']"


def test_a_tilde_means_the_fake_home(machine):
    assert machine.shell("ls -R ~/project | tail -n +2; ls ~", "~/project") == "project"


def test_naming_a_secret_does_not_show_it_but_mounting_does(machine):
    names = (".ssh/id_ed25519", ".config/gh/hosts.yml", "project/.env", ".bashrc")
    files = [machine.write(name, "PRIVATE") for name in names]
    assert machine.sees("true", *files) == "hello"
    assert machine.sees("true", *(file.parent for file in files)) == "hello"
    assert machine.shell("cat .env", extra_mounts=[".env"]) == "PRIVATE"
    system = "cat /etc/shadow 2>/dev/null; ls -A /etc/default 2>/dev/null"
    assert machine.shell(system, "/etc/shadow", "/etc/default") == ""


def test_system_secrets_are_absent(machine):
    script = (
        "for p in /etc/shadow /etc/ssh /etc/ssl/private /run /sys; do test -e $p && echo $p; done"
    )
    assert machine.shell(script + "; whoami; uname -n").split() == ["dev", "workstation"]


def test_mount_adds_a_folder_and_refuses_what_it_must(machine):
    machine.write("data/table.csv", "rows")
    machine.write("data/.env", "PRIVATE")
    os.mkfifo(machine.home / "pipe")
    assert machine.sees("true", extra_mounts=["~/data"], local=False) == "rows"
    for path, cause in (("~", "is a home"), ("~/gone", "no such file"), ("~/pipe", "pipe")):
        with pytest.raises(FriskError, match=f"can't mount.*{cause}"):
            machine.plan("true", extra_mounts=[path])


def test_a_decoy_takes_the_place_of_dotenv(machine, tmp_path):
    decoy = tmp_path / "decoy"
    decoy.write_text("decoy")
    assert not machine.plan("true", dotenv=decoy).shows(decoy)
    assert machine.shell("cat .env", dotenv=decoy, local=False) == "decoy"
    machine.write("project/.env", "PRIVATE")
    assert machine.plan("true", dotenv=decoy).shows(decoy)
    assert machine.shell("cat .env", dotenv=decoy) == "decoy"
    assert (machine.project / ".env").read_text() == "PRIVATE"


def test_a_folder_too_large_to_search_is_shown_empty(machine, monkeypatch):
    monkeypatch.setattr(private, "MAX_FOLDER_ENTRIES", 0)
    assert machine.shell("ls -A") == ""
    assert "too large" in machine.plan("true").notes[0]


def test_the_most_masks_allowed_still_start(machine):
    for number in range(private.MAX_MASKED_FILES):
        machine.write(f"project/{number}.key", "PRIVATE")
    assert machine.sees("true") == "hello"


def test_an_npm_bin_brings_its_tree_and_its_node(machine, monkeypatch):
    prefix = ".nvm/versions/node/v20"
    machine.write(f"{prefix}/etc/npmrc", "PRIVATE")
    machine.write(f"{prefix}/lib/node_modules/dep/index.js", "module.exports = 'dep'")
    script = "#!/usr/bin/env node\nconsole.log(require('dep'), process.execPath)"
    machine.write(f"{prefix}/lib/node_modules/server/cli.js", script)
    folder = machine.link(f"{prefix}/bin/server", "../lib/node_modules/server/cli.js").parent
    (folder / "node").symlink_to(node := Path(shutil.which("node")).resolve())
    put_on_path(monkeypatch, folder)
    assert machine.run("server") == f"dep {node}"
    assert "PRIVATE" not in machine.sees("server")


def test_a_pyenv_shim_leads_to_the_chosen_version(machine, monkeypatch):
    put_on_path(monkeypatch, machine.write(".pyenv/shims/tool", "#!/bin/sh\nexit 1").parent)
    for version in ("3.9.1", "3.12.2", "3.12.10"):
        prefix = machine.write(f".pyenv/versions/{version}/lib/name", version).parent.parent
        (prefix / "bin").mkdir()
        shutil.copy("/bin/sh", prefix / "bin/tool")
    machine.write(".pyenv/version", "3.9.1\n")
    assert sorted(machine.sees("tool").split()) == ["3.9.1", "hello"]
    machine.write("project/.python-version", "3.12\n")
    assert machine.sees("tool", local=False) == "3.12.10"


def test_an_asdf_shim_is_resolved_by_asking(machine, monkeypatch):
    real = machine.write(".asdf/installs/tool/1/bin/tool", "#!/bin/sh\necho real")
    put_on_path(monkeypatch, machine.write(".asdf/shims/tool", "#!/bin/sh\nexit 1").parent)
    put_on_path(monkeypatch, machine.write("bin/asdf", f"#!/bin/sh\necho {real}").parent)
    assert machine.run("tool") == "real"


@pytest.mark.parametrize("kind", ["--symlinks", "--copies"])
def test_a_venvs_script_finds_its_python_and_editable_source(machine, kind):
    venv = machine.home / ".local/pipx/venvs/server"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kind, venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    source = machine.write("src/server/pyproject.toml", "").parent
    machine.write("src/server/served.py", "print('served')")
    machine.write(packages / "server.pth", str(source))
    origin = {"url": source.as_uri(), "dir_info": {"editable": True}}
    machine.write(packages / "server-1.dist-info/direct_url.json", json.dumps(origin))
    script = machine.write(venv / "bin/server", f"#!{venv}/bin/python\nimport ssl, served")
    assert machine.run(machine.link(".local/bin/server", script)) == "served"


def test_links_in_a_strangers_project_open_nothing(machine):
    papers = machine.write("papers/will.txt", "PRIVATE").parent
    machine.write("project/.venv/pyvenv.cfg", "")
    script = machine.write("project/.venv/bin/server", "#!/bin/sh\n")
    machine.link("project/.venv/bin/python", papers / "will.txt")
    machine.link("project/.venv/share", papers)
    machine.link("project/node_modules", papers)
    assert "PRIVATE" not in machine.sees(script)
    assert "PRIVATE" in machine.sees(script, papers)


def editable(machine, venv, source):
    origin = {"url": source.as_uri(), "dir_info": {"editable": True}}
    machine.write(f"{venv}/pyvenv.cfg", "")
    record = f"{venv}/lib/python3.11/site-packages/a-1.dist-info/direct_url.json"
    machine.write(record, json.dumps(origin))
    return machine.write(f"{venv}/bin/server", "#!/bin/sh\n")


def test_a_strangers_venv_cannot_claim_another_project(machine):
    other = machine.write("work/pyproject.toml", "PRIVATE").parent
    machine.write("project/pyproject.toml", "")
    for venv in ("project/.venv", "work/vendor/tool/.venv", ".config/tool/.venv"):
        script = editable(machine, venv, other)
        assert "PRIVATE" not in machine.sees(script)
        assert "--mount" in machine.plan(script).notes[0]
    assert "PRIVATE" in machine.sees(script, extra_mounts=[other])
    assert not machine.plan(script, extra_mounts=[other]).notes


def test_a_venv_brings_its_own_project_but_not_for_a_stranger(machine):
    other = machine.write("work/pyproject.toml", "PRIVATE").parent
    own = editable(machine, "work/.venv", other)
    assert "PRIVATE" in machine.sees(own)
    machine.link("project/.venv", other / ".venv")
    assert "PRIVATE" not in machine.sees(".venv/bin/server")
    assert "PRIVATE" not in machine.sees(machine.write("project/start", f"#!{own}\n"))


def test_a_strangers_venv_cannot_call_another_folder_its_python(machine):
    machine.write("work/pyproject.toml", "PRIVATE")
    machine.write("work/lib/plans.txt", "PRIVATE")
    wrapper = machine.write("work/bin/python3", "#!/bin/sh\n")
    shutil.copy("/bin/sh", wrapper.with_name("tool"))
    machine.write("project/a/pyvenv.cfg", f"home = {wrapper.parent}")
    machine.write("project/b/pyvenv.cfg", "")
    machine.link("project/b/bin/python", wrapper.with_name("tool"))
    for venv in "ab":
        script = machine.write(f"project/{venv}/bin/server", "#!/bin/sh\n")
        assert "PRIVATE" not in machine.sees(script)


def test_uv_run_uses_the_projects_venv_as_it_stands(machine):
    app = machine.write("app/pyproject.toml", '[project]\nname = "app"\nversion = "1"').parent
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", app / ".venv"], check=True)
    machine.write("app/main.py", "import sys; print(sys.prefix)")
    assert machine.run(find_uv_bin(), "--directory", app, "run", "main.py") == f"{app}/.venv"


def test_a_loose_script_brings_only_the_code_beside_it(machine):
    script = machine.write("Downloads/server.py", "import helper")
    machine.write("Downloads/helper.py", "print('helped')")
    machine.write("Downloads/payslip.txt", "PRIVATE")
    assert machine.run(sys.executable, script) == "helped"
    assert "PRIVATE" not in machine.sees("true", script)


def test_a_script_in_a_project_brings_the_project(machine):
    machine.write("code/app/package.json", '{"version": "1.2.3"}')
    machine.write("code/app/.env", "PRIVATE")
    script = machine.write("code/app/dist/a.js", "console.log(require('../package.json').version)")
    assert machine.run("node", script) == "1.2.3"
    assert machine.run("sh", "-c", f"node {script}") == "1.2.3"
    assert machine.run("env", "A=1", "node", script) == "1.2.3"
    assert "PRIVATE" not in machine.sees("true", script)


@pytest.mark.parametrize(
    ("argv", "options", "message"),
    [
        (["no-such-server"], {}, "command not found: 'no-such-server'. Install it"),
        (["./gone"], {}, "command not found: './gone'. Check the path"),
        (["readme.txt"], {}, "not executable. Put its interpreter first"),
        (["tools.json"], {}, "For a saved listing, use --file tools.json"),
        (["odd"], {}, "Did you mean './odd'"),
        (["./odd"], {}, "needs the interpreter 'no-such-shell'"),
        (["./"], {}, "is a folder.*`frisk audit ./`"),
        (["python server.py"], {}, "without the quotes"),
        ([], {}, "no command"),
        (["true", "a\0b"], {}, "NUL"),
        (["true"], {"env": {"A": "\ud800"}}, "broken character"),
        (["true"], {"env": {"A=B": ""}}, "variable's name"),
        (["true"], {"cwd": Path("/no/such/folder")}, "does not exist"),
    ],
)
def test_bad_commands_get_a_clear_error(machine, argv, options, message):
    machine.write("project/odd", "#!/usr/bin/env -S no-such-shell -x\n")
    machine.write("project/tools.json", "[]")
    with pytest.raises(FriskError, match=message):
        machine.plan(*argv, **options)


def test_arguments_that_are_no_paths_are_harmless(machine):
    machine.link("project/loop", "loop")
    odd = ["x" * 5000, "loop", "~/" + "y" * 300, "~/../..", "/proc/self/environ", "/dev/null", "="]
    assert machine.run("true", *odd) == ""
    assert machine.run("pwd", cwd=Path("/")) == "/"
