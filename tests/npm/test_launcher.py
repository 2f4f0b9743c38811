"""The npm launcher, under real Node and npx."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from frisk_core import __version__
from tests.cli.listings import POISONED

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins need a #! line")

ROOT = Path(__file__).parents[2]
LAUNCHER = ROOT / "packages" / "npm" / "frisk.cjs"
FRISK = Path(sys.executable).with_name("frisk")
NODE = shutil.which("node")
AWKWARD = ["scan", "a b", "", "$(touch made)", "; touch made", "*", "é\n'\""]
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
# How a program is told to be frisk. In a string, it does nothing.
MARK = '"""\nfrom frisk_cli.main import main\n"""\n'


def program(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{code}\n")
    path.chmod(0o755)


@pytest.fixture
def programs(tmp_path):
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin"


def launch(programs, *arguments, path=None, launcher=LAUNCHER, **options):
    return subprocess.run(
        [NODE, launcher, *arguments],
        env={"PATH": path or str(programs)},
        cwd=programs.parent,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **options,
    )


def test_the_real_frisk_gets_standard_input_and_gives_the_exit_code(programs):
    (programs / "frisk").symlink_to(FRISK)
    run = launch(programs, "scan", "--format", "json", "--file", "-", input=json.dumps(POISONED))
    assert (run.returncode, json.loads(run.stdout)["verdict"]) == (2, "fail")


def test_arguments_pass_through_no_shell(programs):
    program(programs / "frisk", MARK + ECHO)
    assert json.loads(launch(programs, *AWKWARD).stdout) == AWKWARD
    assert not (programs.parent / "made").exists()


def test_no_other_program_called_frisk_is_run(programs, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    program(tmp_path / "stranger" / "frisk", trap)
    program(tmp_path / "node_modules" / ".bin" / "frisk", MARK + trap)
    program(tmp_path / "relative" / "frisk", MARK + trap)
    (tmp_path / "itself").mkdir()
    (tmp_path / "itself" / "frisk").symlink_to(LAUNCHER)
    program(programs / "frisk", MARK + "print('ours')")
    folders = [tmp_path / name for name in ("stranger", "node_modules/.bin", "itself")]
    path = os.pathsep.join(map(str, (*folders, "relative", programs)))
    assert launch(programs, path=path).stdout == "ours\n"
    assert not (tmp_path / "ran").exists()


def test_uvx_is_given_our_own_source(programs):
    program(programs / "uvx", ECHO)
    assert json.loads(launch(programs, *AWKWARD).stdout) == ["--from", str(ROOT), "frisk", *AWKWARD]


def test_a_failed_install_is_no_verdict(programs):
    program(programs / "uvx", "raise SystemExit('no network')")
    run = launch(programs, "scan")
    assert run.returncode == 3
    assert "no network" in run.stderr
    assert "could not install" in run.stderr


def test_without_the_source_uvx_is_not_asked(programs, tmp_path):
    program(programs / "uvx", ECHO)
    alone = shutil.copytree(LAUNCHER.parent, tmp_path / "packages" / "npm") / LAUNCHER.name
    run = launch(programs, launcher=alone)
    assert (run.returncode, run.stdout) == (3, "")
    assert "source is not in" in run.stderr


def test_with_nothing_to_hand_over_to_it_says_how_to_install(programs):
    run = launch(programs, "--help")
    assert (run.returncode, run.stdout) == (3, "")
    assert "pipx install ." in run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("handler", ["lambda *_: sys.exit(42)", "signal.SIG_DFL"])
def test_signals_pass_through(programs, number, handler):
    waits = f"signal.signal({int(number)}, {handler}); print(flush=True); sys.stdin.read()"
    program(programs / "frisk", f"{MARK}import signal, sys; {waits}")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([NODE, LAUNCHER], env={"PATH": str(programs)}, **pipes) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == (42 if "exit" in handler else -number)


def test_it_depends_on_nothing_and_cannot_be_published():
    manifest = json.loads((ROOT / "package.json").read_text())
    assert manifest["private"] is True
    assert manifest["name"] not in ("frisk", "mcp-frisk")
    assert not [key for key in manifest if "ependencies" in key or key == "scripts"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("package.json", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for name in ("packages/npm", "frisk_core", "adapters"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    who = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Add", "--no-gpg-sign"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def npx(programs, spec, *arguments):
    for name in ("node", "npm", "npx", "git"):
        (programs / name).symlink_to(shutil.which(name))
    home = str(programs.parent)
    path = f"{programs}{os.pathsep}{os.defpath}"
    return subprocess.run(
        [programs / "npx", "--offline", "--yes", spec, *arguments],
        env={"PATH": path, "HOME": home, "npm_config_update_notifier": "false"},
        cwd=home,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )


def test_npx_runs_it_from_a_path(programs, clone):
    (programs / "frisk").symlink_to(FRISK)
    run = npx(programs, str(clone), "--version")
    assert (run.returncode, run.stdout) == (0, f"frisk {__version__}\n"), run.stderr


def test_npx_brings_the_whole_source_from_a_git_url(programs, clone):
    program(programs / "uvx", ECHO)
    run = npx(programs, f"git+{clone.as_uri()}", "rules")
    assert run.returncode == 0, run.stderr
    _, source, *rest = json.loads(run.stdout)
    assert rest == ["frisk", "rules"]
    assert Path(source) != clone

    def files(root):
        return {path.relative_to(root) for path in root.rglob("*") if path.is_file()}

    wanted = {path for path in files(clone) if not path.parts[0].startswith(".git")}
    assert wanted <= files(Path(source))
