"""Tab completion, through the script that a real bash has loaded."""

import os
import subprocess

import pytest

from tests.cli.conftest import COMMAND

# `compopt` works only while readline is completing, so here it says what it was asked for.
PRESS_TAB = """
eval "$(frisk completion bash)"
compopt() { echo "<$2>"; }
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
[[ $(complete -p frisk) =~ -F\\ ([a-z_]+) ]] && "${BASH_REMATCH[1]}" frisk
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("frisk de", ["detonate"]),
        ("frisk badge s", ["sign", "svg"]),
        ("frisk index v", ["validate"]),
        ("frisk scan --no-", ["--no-sandbox", "--no-lock"]),
        ("frisk scan --format ", ["human", "json", "sarif", "html"]),
        ("frisk scan --file ", ["<default>"]),
        ("frisk scan python --quiet ser", ["<default>"]),
        ("frisk audit --timeout never --no-f", ["--no-fuzz"]),
        ("frisk index build --output ", ["<dirnames>"]),
        ("frisk explain secrecy-d", ["secrecy-directive"]),
        ("frisk nothing x", []),
    ],
)
def test_bash(frisk, line, offered):
    run = subprocess.run(
        ["bash", "--norc", "-c", PRESS_TAB, "bash", *line.split(" ")],
        env={**frisk.env, "PATH": f"{COMMAND.parent}{os.pathsep}{frisk.env['PATH']}"},
        cwd=frisk.folder,
        capture_output=True,
        text=True,
        check=True,
    )
    assert (run.stdout.split(), run.stderr) == (offered, "")
    assert not any(frisk.folder.iterdir())


@pytest.mark.parametrize(("shell", "word"), [("zsh", "1"), ("fish", "deto")])
def test_other_shells_are_answered_with_a_summary(frisk, shell, word):
    assert f"_FRISK_COMPLETE={shell}_complete" in frisk("completion", shell).stdout
    asked = {"_FRISK_COMPLETE": f"{shell}_complete", "COMP_WORDS": "frisk deto", "COMP_CWORD": word}
    answer = frisk(env=asked).stdout
    assert "detonate" in answer
    assert "Call a server's tools" in answer


def test_a_stray_variable_is_not_taken_for_a_pass(frisk):
    run = frisk("scan", "--file", "x.json", env={"_FRISK_COMPLETE": "bash_complete"})
    assert (run.returncode, run.stdout) == (3, "")
    assert "Unset it" in run.stderr
