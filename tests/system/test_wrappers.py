import json
import shlex
import subprocess
import sys

import pytest

from frisk_system import local_code
from frisk_system.wrappers import unwrap

NPX = ("npx", "-y", "kit")


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("env A=1 B='x y' npx -y kit", {"A": "1", "B": "x y"}),
        ("/usr/bin/env -- npx -y kit", {}),
        ("bash -lc 'npx -y kit'", {}),
        ("/bin/zsh -l -c ' exec npx \"-y\" kit\n'", {}),
        ("env A=1 sh -ec 'A=2 B=3 env C=4 npx -y kit'", {"A": "2", "B": "3", "C": "4"}),
        ("env NODE_OPTIONS=--require=./a.js npx -y kit", {"NODE_OPTIONS": "--require=./a.js"}),
        ("npx.cmd -y kit", {}),
        ("'C:\\Program Files\\nodejs\\NPX.CMD' -y kit", {}),
        ("cmd /c npx.cmd -y kit", {}),
        ("'C:\\Windows\\System32\\cmd.exe' /d /s /C 'npx -y \"kit\"'", {}),
    ],
)
def test_a_plain_command_is_found(tmp_path, command, env):
    assert unwrap(shlex.split(command), {}, tmp_path) == (NPX, env)


@pytest.mark.parametrize(
    "script",
    [
        *("a; b", "a && b", "a | b", "a &", "a\nb", "a > b", "a < b", "(a)", "{ a }", "a # b"),
        *("a $(b)", "a `b`", 'a "$B"', "a $B", "a *", "a {b,c}", "a b\\ c", "a 'b", "a ~bob"),
        *(". ./a", "source a", "eval a", "time a", "exec -a b c", "! a", "A=1", "exec", ""),
    ],
)
def test_a_line_with_other_shell_syntax_stays(tmp_path, script):
    assert unwrap(["bash", "-c", script], {}, tmp_path) == (("bash", "-c", script), {})


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("bash -c 'npx kit'", {"BASH_ENV": "./first.sh"}),
        ("bash -c 'npx kit'", {"BASH_FUNC_npx%%": "() { other; }"}),
        ("bash -lc 'npx kit'", {"HOME": "."}),
        ("zsh -c 'npx kit'", {"ZDOTDIR": "."}),
        ("env LD_PRELOAD= npx kit", {"LD_PRELOAD": "./first.so"}),
        ("bash --rcfile first.sh -ic 'npx kit'", {}),
        ("bash first.sh -c 'npx kit'", {}),
        ("env -S 'npx kit'", {}),
        ("env -C elsewhere npx kit", {}),
        ("env 'BASH_FUNC_a%%=b' npx kit", {}),
        ("env A=1", {}),
        ("./env npx kit", {}),
        ("./bash -c 'npx kit'", {}),
        ("./npx.cmd kit", {}),
        ("'tools\\npx.cmd' kit", {}),
        ("cmd /c npx kit '&' other", {}),
        ("cmd /k npx kit", {}),
    ],
)
def test_a_wrapper_that_may_run_more_stays(tmp_path, command, env):
    assert unwrap(shlex.split(command), env, tmp_path) == (tuple(shlex.split(command)), {})


@pytest.mark.parametrize("command", ["npx.cmd kit", "cmd /c npx kit"])
def test_a_projects_own_npx_cmd_is_not_taken_for_npx(tmp_path, command):
    (tmp_path / "NPX.cmd").write_text("other")
    assert unwrap(command.split(), {}, tmp_path).argv == tuple(command.split())


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_words_are_those_that_a_real_shell_passes(tmp_path, shell):
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['A']]))"
    words = """a'b c'"d e" '' '$B' "it's" ~/x '~/x' x=y kit@^1 é"""
    argv = [shell, "-c", f'A="1 2" {shlex.quote(sys.executable)} -c "{show}" {words}']
    inner = unwrap(argv, {}, tmp_path)
    assert json.loads(subprocess.check_output(argv)) == [list(inner.argv[3:]), inner.env["A"]]


def test_code_that_a_wrappers_variable_chooses_is_hashed(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/npx").write_text("#!/bin/sh\n")
    (tmp_path / "tools/npx").chmod(0o755)
    assert list(local_code.digests(["env", "PATH=tools", *NPX], {}, tmp_path)) == ["npx"]
