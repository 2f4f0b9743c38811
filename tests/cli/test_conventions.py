"""Walk the command tree, and hold every command to the same conventions."""

import inspect
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict

import click
import pytest

from frisk_cli.lazy_group import LazyGroup
from frisk_cli.main import frisk as root
from frisk_cli.main import main
from frisk_mcp.servers import command_for


def walk(command, path=()):
    yield " ".join(path), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


TREE = dict(walk(root))
LEAVES = [path for path, command in TREE.items() if not isinstance(command, click.Group)]
OPTIONS = [
    (path, option)
    for path, command in TREE.items()
    for option in command.params
    if isinstance(option, click.Option) and not option.hidden
]
# The flag, and the commands where it has another sense on purpose.
OTHER_SENSES = {
    "--version": {"badge revoke"},
    "--output": {"index build"},
    "--server": {"watch"},
    "--backend": {"run"},
    "--header": {"run"},
}


def flags(path):
    return {flag for option in TREE[path].params for flag in option.opts}


def summary(command):
    return inspect.cleandoc(command.help).partition("\n\n")[0]


def metavar(path, option):
    return "" if option.is_flag else option.make_metavar(click.Context(TREE[path]))


def offenders(is_fine):
    return [f"{path} {option.opts[0]}" for path, option in OPTIONS if not is_fine(path, option)]


def test_every_command_module_is_in_the_tree():
    from frisk_cli import commands

    names = {name.removesuffix(".py") for name in os.listdir(commands.__path__[0])}
    assert {name.replace("_", "-") for name in names if name[0] != "_"} == set(root.summaries)


@pytest.mark.parametrize("path", list(filter(None, TREE)))
def test_a_summary_is_one_line_and_the_one_that_is_listed(path):
    parent, _, name = path.rpartition(" ")
    said = summary(TREE[path])
    assert re.fullmatch(r"[A-Z].{5,62}\.", said)
    assert TREE[path].name == name
    if isinstance(TREE[parent], LazyGroup):
        assert TREE[parent].summaries[name] == said


def test_an_options_help_is_sentences_and_then_its_default():
    form = r"[A-Z].*\.(  \[default: [^\]]+\])?"
    assert not offenders(lambda _, option: re.fullmatch(form, option.help or ""))
    assert not offenders(lambda _, option: option.multiple == ("Repeatable." in option.help))
    assert not offenders(lambda _, one: not one.envvar or f"${one.envvar}" in one.help)


def test_a_default_is_shown():
    def is_fine(path, option):
        has_default = isinstance(option.default, str | float | int) and option.default
        return not has_default or option.show_default or "[default: " in option.help

    assert not offenders(is_fine)


def test_values_have_plain_names():
    vague = {"INTEGER", "FLOAT", "INTEGER RANGE", "FLOAT RANGE", "DIRECTORY", "DIR", "COUNT"}
    assert not offenders(lambda path, option: metavar(path, option) not in vague)
    assert not offenders(lambda _, one: not isinstance(one.type, click.IntRange | click.FloatRange))
    assert not offenders(lambda _, one: not getattr(one.type, "case_sensitive", False))


def test_every_time_limit_is_in_seconds():
    limits = [(path, option) for path, option in OPTIONS if option.opts[0].endswith("timeout")]
    assert len(limits) > 10
    assert {metavar(*limit) for limit in limits} == {"SECONDS"}
    assert {option.type.convert("30s", option, None) for _, option in limits} == {30.0}


def test_a_flag_takes_the_same_kind_of_value_everywhere():
    kinds = defaultdict(set)
    for path, option in OPTIONS:
        flag = option.opts[0]
        if flag != "--format" and path not in OTHER_SENSES.get(flag, ()):
            kinds[flag].add((metavar(path, option), option.multiple))
    assert {flag: found for flag, found in kinds.items() if len(found) > 1} == {}


def test_flags_are_named_alike():
    assert not offenders(lambda _, option: re.fullmatch(r"--[a-z][a-z0-9-]+", option.opts[0]))
    odd = offenders(lambda _, one: not re.match(r"--(out$|skip-|without-|dont-)", one.opts[0]))
    assert odd == ["audit --skip-audit"]  # the name that sigil's users know


def test_every_report_has_the_same_options():
    formats = {path: one for path, one in OPTIONS if one.opts[0] == "--format"}
    assert {(one.default, *one.type.choices[:2]) for one in formats.values()} == {
        ("human", "human", "json")
    }
    reporting = {path for path, one in formats.items() if "sarif" in one.type.choices}
    assert reporting == {"scan", "verify", "detonate", "audit", "compare", "check-http"}
    for path in reporting:
        assert flags(path) >= {"--output", "--quiet", "--fail-on", "--baseline", "--policy"}
    # What these two find is change, which takes an approval and not a baseline.
    for path in reporting - {"verify", "compare"}:
        assert "--write-baseline" in flags(path)


def test_every_example_in_a_help_text_uses_flags_that_exist():
    texts = "\n".join(command.help for command in TREE.values())
    examples = re.findall(r"^ +frisk (.+)", texts, re.MULTILINE)
    assert len(examples) > 10
    for example in examples:
        words = example.split()
        path = " ".join(words[:2]) if " ".join(words[:2]) in TREE else words[0]
        assert {word for word in words if re.match(r"--\w", word)} <= flags(path), example


@pytest.fixture
def frisk(monkeypatch, capsys, tmp_path):
    """`main` in this process: starting Python for each of these would take most of a minute."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["frisk", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(words, ended.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    return run


@pytest.mark.parametrize("path", LEAVES)
def test_a_wrong_flag_is_one_error_and_no_output(frisk, path):
    run = frisk(*path.split(), "--no-such-flag")
    assert (run.returncode, run.stdout) == (3, "")
    assert run.stderr.startswith("frisk: error: no such option")
    assert run.stderr.endswith(f"See `frisk {path} --help`.\n")


def test_help_is_grouped_and_imports_no_command():
    script = (
        "import atexit, sys; from frisk_cli.main import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True
    )
    first = run.stdout.partition("Start here:\n")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^  (\w+)", first) == ["scan", "detonate", "approve", "verify"]
    assert all(f"\n  {name} " in run.stdout for name in root.summaries)
    assert "frisk_cli.commands " in run.stderr
    assert "frisk_cli.commands." not in run.stderr


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("detonat", "`frisk detonate`?"),
        ("check", "`frisk check-http`?"),
        ("help", "`frisk --help`?"),
        ("keygen", "`frisk badge keygen`?"),
        ("badge verfy", "`frisk badge verify`?"),
        ("zzz", "there is no command 'zzz'.\n"),
        ("scan --json", "'--format json'?"),
        ("verify badge.json", "`frisk badge verify FILE`"),
        ("explain D12", "crash-on-input"),
        ("completion", "Choose from: bash, zsh, fish"),
        ("scan npm:--registry=x", "npm:NAME@1.2.3"),
        ("history --limit 0", "a whole number from 1"),
    ],
)
def test_a_slip_is_answered_with_what_was_meant(frisk, typed, advice):
    run = frisk(*typed.split())
    assert (run.returncode, run.stdout) == (3, "")
    assert advice in run.stderr


def test_a_package_stands_for_its_runners_command():
    assert command_for(("NPM:@a/b@1.2.3", ".")) == ("npx", "-y", "@a/b@1.2.3", ".")
    assert command_for(("pypi:notes@1.0", "--x")) == ("uvx", "notes==1.0", "--x")
    assert command_for(("python", "npm:a")) == ("python", "npm:a")
