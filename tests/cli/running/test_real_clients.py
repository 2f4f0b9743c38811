"""The official SDK's client uses real servers through `frisk run`. Some need the registries."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import mcp_types as types
import pytest
from mcp import StdioServerParameters
from mcp.client import Client

from tests.cli.conftest import COMMAND
from tests.cli.servers import FIXTURES, ROOT
from tests.client.support import serving
from tests.fixtures import oauth_server

MEMORY = "@modelcontextprotocol/server-memory"
ENTITY = {"entities": [{"name": "Ada", "entityType": "person", "observations": ["likes tea"]}]}


@pytest.fixture(autouse=True)
def _packages(frisk):
    frisk.env["FRISK_CACHE_DIR"] = str(ROOT / ".cache" / "test-packages")
    for name in (".npmrc", ".config/uv", ".config/pip"):
        if os.path.exists(real := os.path.expanduser(f"~/{name}")):
            (frisk.home / name).parent.mkdir(exist_ok=True)
            (frisk.home / name).symlink_to(real)


def use(frisk, argv, calls, env=(), **options):
    """Return all that the client sees: the tools, each call's result, and progress."""
    seen = []

    async def sample(context, params):
        content = types.TextContent(type="text", text="A reply.")
        return types.CreateMessageResult(role="assistant", content=content, model="any")

    async def elicit(context, params):
        return types.ElicitResult(action="decline")

    async def progress(*step):
        seen.append(step)

    async def talk():
        server = StdioServerParameters(
            command=str(argv[0]),
            args=list(map(str, argv[1:])),
            env=frisk.env | dict(env),
            cwd=frisk.folder,
        )
        async with Client(
            server, sampling_callback=sample, elicitation_callback=elicit, **options
        ) as client:
            seen.append([tool.model_dump() for tool in (await client.list_tools()).tools])
            for name, arguments in calls:
                seen.append(
                    (
                        await client.call_tool(name, arguments, progress_callback=progress)
                    ).model_dump()
                )

    # A browser test may have left an event loop running in this thread.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(anyio.run, talk).result()
    return seen


def approve(frisk, *target):
    run = frisk("approve", "--yes", "--timeout", "120", *target)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize(
    ("command", "calls"),
    [
        (f"npx -y {MEMORY}@2026.8.31", [("create_entities", ENTITY), ("read_graph", {})]),
        (
            "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 repo",
            [("write_file", {"path": "b.txt", "content": "b"}), ("list_directory", {"path": "."})],
        ),
        (
            "uvx mcp-server-git@2026.10.19 --repository repo",
            [
                ("git_add", {"repo_path": "repo", "files": ["a.txt"]}),
                ("git_diff_staged", {"repo_path": "repo"}),
                ("git_status", {"repo_path": "repo"}),
            ],
        ),
        (
            "npx -y @modelcontextprotocol/server-everything@2026.8.31",
            [
                ("get-tiny-image", {}),
                ("trigger-long-running-operation", {"duration": 1, "steps": 2}),
                ("trigger-sampling-request", {"prompt": "Say hello"}),
                ("trigger-elicitation-request", {}),
            ],
        ),
    ],
)
def test_an_official_server_gives_the_same_results_as_without_frisk(frisk, command, calls):
    def new_repository():
        shutil.rmtree(frisk.folder / "repo", ignore_errors=True)
        subprocess.run(["git", "init", "-qb", "main", frisk.folder / "repo"], check=True)
        (frisk.folder / "repo/a.txt").write_text("a\n")

    new_repository()
    approve(frisk, *command.split())
    confined = use(frisk, [COMMAND, "run", *command.split()], calls)
    assert not [one for one in confined if isinstance(one, dict) and one["is_error"]]
    new_repository()
    assert confined == use(frisk, bare(frisk, command), calls)


def bare(frisk, command):
    """The server with no frisk before it. It has no network, and a scratch home."""
    from frisk_sandbox.launchers import Start, prepare

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRISK_CACHE_DIR", frisk.env["FRISK_CACHE_DIR"])
        given = Start(tuple(command.split()), {}, (), frisk.folder)
        start = prepare(given, 300, lambda step: None, is_confined=False)
    root = str(start.fetched.tree.root)
    copy = str(shutil.copytree(root, frisk.scratch / "bare", symlinks=True))
    return [
        "unshare",
        "--map-root-user",
        "--net",
        *(word.replace(root, copy) for word in start.argv),
    ]


def test_the_memory_servers_data_outlasts_an_upgrade_and_needs_no_registry(frisk):
    old = frisk.home / f".npm/_npx/1/node_modules/{MEMORY}/dist"
    old.mkdir(parents=True)
    (old / "memory.jsonl").write_text(
        '{"type":"entity","name":"Bo","entityType":"cat","observations":[]}'
    )
    offline = {"npm_config_offline": "true"}
    for version, calls in (("2026.1.26", [("create_entities", ENTITY)]), ("2026.8.31", [])):
        approve(frisk, "npx", "-y", f"{MEMORY}@{version}")
        command = [COMMAND, "run", "npx", "-y", f"{MEMORY}@{version}"]
        graph = str(use(frisk, command, [*calls, ("read_graph", {})], offline)[-1])
        assert ("likes tea" in graph, "Bo" in graph) == (True, True)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_server_of_both_eras_is_the_same_through_frisk(frisk, mode):
    command = [sys.executable, FIXTURES / "sdk_server.py"]
    approve(frisk, *command)
    calls = [("add", {"a": 1, "b": 2})]
    assert use(frisk, [COMMAND, "run", *command], calls, mode=mode) == use(
        frisk, command, calls, mode=mode
    )


@pytest.mark.parametrize(
    ("path", "mode"), [("/stream/mcp", "auto"), ("/json/mcp", "legacy"), ("/old/sse", "legacy")]
)
def test_a_url_is_bridged(frisk, path, mode):
    with serving(sys.executable, str(FIXTURES / "sdk_server.py"), "--http") as base:
        approve(frisk, base + path)
        seen = use(frisk, [COMMAND, "run", base + path], [("add", {"a": 1, "b": 2})], mode=mode)
    assert (len(seen[0]) > 0, seen[1]["content"][0]["text"]) == (True, "3")


def test_a_bridge_uses_the_login_and_refreshes_it(frisk, tmp_path):
    (tmp_path / "browser.py").write_text("import sys, urllib.request as u; u.urlopen(sys.argv[1])")
    frisk.env["BROWSER"] = f"{sys.executable} {tmp_path / 'browser.py'} %s"
    frisk.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    with oauth_server.serving() as server:
        frisk("login", server.url)
        approve(frisk, server.url)
        server.on_issue = lambda tokens: None
        server.access.clear()
        seen = use(frisk, [COMMAND, "run", server.url], [("read_note", {"title": "hi"})])
    assert (seen[1]["content"][0]["text"], server.refreshes) == ("hi", 1)
