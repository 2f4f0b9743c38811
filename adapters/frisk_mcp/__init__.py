"""frisk's workflows as a library: scan, verify, detonate, audit and compare live MCP servers.

    report = frisk_mcp.scan(["npx", "-y", "@modelcontextprotocol/server-memory"])

Nothing here prints or exits. A server that can't be assessed gives an inconclusive report, and a
wrong argument raises `FriskError`. The names in `__all__` are the public API, and
submodules may change.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy
from frisk_core.report import MultiReport, Report
from frisk_mcp import lock_file
from frisk_mcp.selection import Selection
from frisk_mcp.servers import (
    ConfigEntry,
    SavedListing,
    ServerOptions,
    Transport,
    granted,
    is_url,
    server_for,
)

if TYPE_CHECKING:
    from frisk_core.comparison.model import Comparison

__all__ = [
    "ConfigEntry",
    "audit",
    "check_http",
    "compare",
    "detonate",
    "discover",
    "load_config",
    "load_policy",
    "scan",
    "scan_config",
    "verify",
]

# A command as a list of words, a URL, "npm:NAME", "pypi:NAME", or the Path of a listing or a skill.
Target = str | Path | Sequence[str]
# A callback that gets a description of each step, possibly from another thread.
Progress = Callable[[str], object]

_DEFAULT_POLICY = Policy()


class Options(TypedDict, total=False):
    """The keywords that say how to start or reach a server, as in `ServerOptions`."""

    name: str
    env: Mapping[str, str | None]
    mounts: Sequence[str | Path]
    backend: str | None
    image: str | None
    timeout: float
    fetch_timeout: float
    token: str
    transport: Transport
    allow_hosts: Sequence[str]


@overload
def scan(
    target: str | Sequence[str],
    *,
    lock: str | Path | None = ...,
    policy: Policy = ...,
    progress: Progress | None = ...,
    **options: Unpack[Options],
) -> Report: ...


@overload
def scan(
    target: Path,
    *,
    lock: str | Path | None = ...,
    policy: Policy = ...,
    progress: Progress | None = ...,
    **options: Unpack[Options],
) -> Report | MultiReport: ...


def scan(
    target: Target,
    *,
    lock: str | Path | None = None,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Report | MultiReport:
    """Judge what a server advertises. With a `lock`, a new server that passes is added to it.

    A `Path` that holds several skills, or a plugin with servers, gives a `MultiReport`.
    """
    selection = _selection_for(target, options)
    reports = _scan(selection, lock, policy, progress)
    return reports.servers[0] if selection.server else reports


def scan_config(
    config: str | Path | Sequence[ConfigEntry],
    *,
    lock: str | Path | None = None,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> MultiReport:
    """Scan each server of a config file, or the entries of `load_config` or `discover`."""
    if isinstance(config, str | Path):
        config = load_config(config, env=options.pop("env", {}))
    return _scan(_selection_of(config, options), lock, policy, progress)


@overload
def verify(
    target: Target,
    *,
    lock: str | Path = ...,
    run: bool = ...,
    policy: Policy = ...,
    progress: Progress | None = ...,
    **options: Unpack[Options],
) -> Report: ...


@overload
def verify(
    target: Sequence[ConfigEntry],
    *,
    lock: str | Path = ...,
    run: bool = ...,
    policy: Policy = ...,
    progress: Progress | None = ...,
    **options: Unpack[Options],
) -> MultiReport: ...


def verify(
    target: Any,
    *,
    lock: str | Path = "frisk.lock",
    run: bool = True,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Report | MultiReport:
    """Compare a server, or a config's entries, with the lock. Without `run`, nothing is started."""
    from frisk_mcp import scans

    if isinstance(target, Sequence) and target and isinstance(target[0], ConfigEntry):
        selection = _selection_of(target, options)
    else:
        selection = _selection_for(target, options)
    if not run and isinstance(selection.server, SavedListing):
        raise FriskError("a saved listing has no launch to compare. Leave out run=False.")
    return scans.run_verify(selection, policy, Path(lock), _told(progress), run=run).report


def detonate(
    target: str | Sequence[str],
    *,
    calls: int | None = None,
    examples: str | Path | None = None,
    lock: str | Path | None = None,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Report:
    """Call each tool `calls` times in a sandbox, and judge what the server does.

    With a `lock`, the server is compared with its profile there, or gets one if it passes.
    """
    from frisk_client.arguments.examples import load_examples
    from frisk_client.tool_calls.plan import CallLimits
    from frisk_mcp import detonation

    selection = detonation.without_remotes(Selection(server_for(target, _sandboxed(options))))
    approved = Lock() if lock is None else lock_file.load_lock(Path(lock))
    tell, limits = _told(progress), CallLimits(_calls(calls), examples=load_examples(examples))
    result = detonation.run_detonation(selection, policy, approved, limits, tell)
    if lock is not None:
        detonation.record_profiles(Path(lock), result, tell)
    assert isinstance(result.report, Report)
    return result.report


def audit(
    target: str | Path,
    *,
    command: Sequence[str] = (),
    arguments: Sequence[str] = (),
    run: bool = True,
    fuzz: bool = True,
    seed: int = 1,
    tools: Sequence[str] = (),
    examples: str | Path | None = None,
    advisories: bool = True,
    remote: bool = False,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Report:
    """Check the definitions, protocol, source and dependencies of a project.

    `target` is a folder, an archive, a package or a git URL. With `remote`, it is an MCP endpoint,
    of whose tools only those in `tools` are called.
    """
    from frisk_client.arguments.examples import load_examples
    from frisk_mcp import audits
    from frisk_mcp.audits.parts import AuditOptions

    settings, tell = _sandboxed(options), _told(progress)
    server = settings.local(_words(command))
    scope = AuditOptions(server, _words(arguments), run, fuzz, seed, _words(tools), advisories)
    scope = replace(scope, examples=load_examples(examples))
    if remote:
        return audits.audit_remote(settings.remote(str(target)), scope, tell).judge(policy)
    return audits.audit_project(str(target), scope, tell).judge(policy)


def compare(
    old: str | Path,
    new: str | Path,
    *,
    command: Sequence[str] = (),
    arguments: Sequence[str] = (),
    detonate: bool = True,
    calls: int | None = None,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Say what an update changes. Each side is what `audit` takes, or a saved JSON report."""
    from frisk_mcp.audits.parts import AuditOptions
    from frisk_mcp.comparison import run_comparison

    settings = _sandboxed(options)
    scope = AuditOptions(replace(settings, name="").local(_words(command)), _words(arguments))
    rounds = _calls(calls) if detonate else 0
    return run_comparison(str(old), str(new), scope, rounds, policy, _told(progress), settings.name)


def check_http(
    url: str,
    *,
    token: str = "",
    headers: Mapping[str, str] | None = None,
    lifecycle: Literal["auto", "stateless", "stateful"] = "auto",
    skip: Collection[str] = (),
    fetch_tool: str | None = None,
    url_argument: str = "url",
    arguments: Mapping[str, Any] | None = None,
    control_url: str | None = None,
    timeout: float = 10.0,
    policy: Policy = _DEFAULT_POLICY,
    progress: Progress | None = None,
) -> Report:
    """Check the HTTP endpoint of a server that you operate. `fetch_tool` is given loopback URLs."""
    from frisk_client.http_checks.ssrf import FetchTool
    from frisk_mcp.http_checks import run_http_checks

    if not is_url(url):
        raise FriskError("check_http takes the server's http:// or https:// URL.")
    server = replace(ServerOptions(timeout=timeout, token=token).remote(url), headers=headers or {})
    tool = FetchTool(fetch_tool, url_argument, arguments or {}, control_url) if fetch_tool else None
    return run_http_checks(server, policy, _told(progress), lifecycle, skip, tool)


def load_config(
    path: str | Path, *, env: Mapping[str, str | None] | None = None, only: Sequence[str] = ()
) -> list[ConfigEntry]:
    """Read a client's config, or `only` some of its servers. Nothing is started.

    Each variable in `env` goes only to the servers that name it.
    """
    from frisk_mcp import configs

    return configs.load(Path(path), granted=granted(env or {}), only=_words(only))


def discover(
    *, env: Mapping[str, str | None] | None = None, only: Sequence[str] = ()
) -> list[ConfigEntry]:
    """Read the config of every client on this machine, and find the installed skills."""
    from frisk_mcp import configs, skills

    return configs.discover(
        granted=granted(env or {}), only=_words(only), skills=skills.installed()
    )


def load_policy(path: str | Path | None = None, *, baseline: str | Path | None = None) -> Policy:
    """Load a policy from a `frisk.toml` and a baseline. There are no default paths."""
    from frisk_mcp import baselines, policies

    policy = _DEFAULT_POLICY if path is None else policies.load(Path(path))
    return policy if baseline is None else replace(policy, baseline=baselines.load(Path(baseline)))


def _scan(
    selection: Selection, lock: str | Path | None, policy: Policy, progress: Progress | None
) -> MultiReport:
    from frisk_mcp import approvals, scans

    result = scans.run_scan(selection, policy, _told(progress))
    if lock is not None:
        approvals.lock_new_servers(Path(lock), result, _told(progress))
    report = result.report
    return report if isinstance(report, MultiReport) else MultiReport.of([report])


def _selection_for(target: Target, options: Options) -> Selection:
    settings = ServerOptions(**options)
    return Selection.of_target(server_for(target, settings), settings)


def _selection_of(entries: Sequence[ConfigEntry], options: Options) -> Selection:
    if all(entry.skipped for entry in entries):
        raise FriskError("there is no enabled server among these entries.")
    if options.get("name"):
        raise FriskError("a config names its own servers. Leave out name.")
    if (options.get("env") or options.get("token")) and len(entries) > 1:
        raise FriskError(
            "env and token go to one server only. Choose it with load_config(path, only=[NAME])."
        )
    return Selection.of_config(entries, ServerOptions(**options), is_named=len(entries) == 1)


def _sandboxed(options: Options) -> ServerOptions:
    if options.get("backend") == "none":
        raise FriskError("tools are called only in a sandbox. Leave out backend.")
    return ServerOptions(**options)


def _calls(calls: int | None) -> int:
    from frisk_client.tool_calls.plan import CALLS

    if calls is not None and calls < 1:
        raise FriskError("calls must be at least 1.")
    return calls or CALLS


def _words(words: Sequence[str]) -> tuple[str, ...]:
    if isinstance(words, str):
        raise FriskError("a list of words was expected. Put the text in a list.")
    return tuple(words)


def _told(progress: Progress | None) -> Callable[[str], None]:
    def tell(step: str) -> None:
        if progress:
            progress(step)

    return tell
