"""Every `frisk` line is parsed by the real command line, and run if it needs nothing outside."""

import re
import shlex
import sys

import click
import pytest

from frisk_cli.main import frisk
from frisk_core import RULES
from tests.docs import pages
from tests.docs.workspace import Workspace

TUTORIAL = "docs/tutorial.md"
ONLY_PARSED = re.compile(
    r"""
    :// | \b(npx|uvx|pipx|npm:|pypi:)   # needs the network
    | --backend | --scheduler           # needs an engine or a cluster
    | \ audit\ (?!.*--skip-audit)       # may ask a registry
    | \ watch\ (?!.*--once)             # never ends
    | \ selftest                        # slow, and tested in tests/detonation
    """,
    re.VERBOSE,
)
# Flags of other programs, which pages name on their own.
FOREIGN_FLAGS = {
    "docs/moving.md": "--json",
    "docs/benchmarks.md": "--split",
}


def words_of(line):
    """The words of a line's first command."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|<>&;")
    lexer.whitespace_split = True
    words = list(lexer)
    return words[: next((n for n, word in enumerate(words) if word[:1] in "|<>&;"), None)]


def frisk_lines(page):
    return [line for line in pages.shell_lines(page) if line.startswith("frisk ")]


def runs(line):
    return line.startswith("frisk ") and not ONLY_PARSED.search(" ".join(words_of(line)))


def resolve(words):
    """Follow subcommands. Return the last one's context and the words that are left."""
    context, words = click.Context(frisk, info_name="frisk"), words[1:]
    while isinstance(context.command, click.Group) and words and re.match("[a-z]", words[0]):
        command = context.command.get_command(context, words[0])
        assert command, f"`{context.command_path}` has no command {words[0]}"
        context, words = click.Context(command, context, info_name=words[0]), words[1:]
    return context, words


def parse(line):
    context, rest = resolve(words_of(line))
    context.command.make_context(context.info_name, rest, parent=context.parent)


def flags_of(context):
    options = context.command.get_params(context)
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def all_flags(context):
    flags = flags_of(context)
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            command = context.command.get_command(context, name)
            flags |= all_flags(click.Context(command, context))
    return flags


def test_the_tutorial_can_be_followed(tmp_path):
    """Its blocks run in order, and each block of text is in the output of the one before it."""
    workspace, printed = Workspace(tmp_path), ""
    workspace.folder = pages.ROOT
    for block in (token for token in pages.tokens(TUTORIAL) if token.type == "fence"):
        if block.info == "text":
            assert block.content in printed
        for line in block.content.splitlines() if block.info == "sh" else ():
            # tests/cli/test_packages.py installs the package.
            if line != "pipx install .":
                done = workspace.run(f"{line}\nstatus=$?; pwd >&2; exit $status")
                printed, workspace.folder = done.stdout, done.stderr.splitlines()[-1]
                assert done.returncode == (2 if "# exits 2" in line else 0), (line, done)
    assert workspace.run("frisk verify --config .mcp.json").returncode == 0


@pytest.mark.parametrize("page", [p for p in pages.PAGES if frisk_lines(p) and p != TUTORIAL])
def test_a_page_s_commands_parse_and_run(page, tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    monkeypatch.chdir(workspace.folder)
    for line in pages.shell_lines(page):
        if line.startswith("export "):
            name, _, value = words_of(line)[1].partition("=")
            workspace.env[name] = value
        elif runs(line) and sys.platform == "linux":
            stated = re.search(r"# exits (\d)$", line)
            done = workspace.run(line)
            said = f"{line}\n{done.stdout}{done.stderr}"
            assert done.returncode == (int(stated[1]) if stated else 0), said
        elif line.startswith("frisk "):
            parse(line)


@pytest.mark.parametrize(
    "line", ["frisk scan --no-such-flag x", "frisk scan --format pdf x", "frisk compare one"]
)
def test_a_wrong_line_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse(line)


@pytest.mark.parametrize("page", pages.PAGES)
def test_commands_and_flags_named_in_prose_exist(page):
    known = all_flags(resolve(["frisk"])[0]) | set(FOREIGN_FLAGS.get(page, "").split())
    for span in pages.code_spans(page):
        flags = set(re.findall(r"(?<!\S)--[a-z][a-z0-9-]*", span))
        if span.startswith("frisk "):
            context, rest = resolve(span.split())
            assert flags <= flags_of(context), span
            if context.info_name == "explain" and rest and rest[0][0].islower():
                assert rest[0] in RULES
        elif span.startswith("--") and not page.startswith(("corpus/", "fuzz/", "training/")):
            assert flags <= known, span


def test_every_make_target_exists():
    targets = re.findall(r"(?m)^([a-z-]+):", (pages.ROOT / "Makefile").read_text())
    named = {
        target
        for page in pages.PAGES
        for line in (*pages.shell_lines(page), *pages.code_spans(page))
        if line.startswith("make ")
        for target in words_of(line)[1:]
        if "=" not in target
    }
    assert {"demo", "test"} <= named <= set(targets)


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    workspace = Workspace(tmp_path)
    server = shlex.quote(str(pages.ROOT / "examples/poisoned_server.py"))
    printed = workspace.run(f"frisk scan --no-lock python {server}").stdout
    (shown,) = pages.blocks("README.md", "text")
    for paragraph in shown.strip().split("\n\n"):
        assert paragraph in printed
