"""Detonate the bundled, inert servers, and compare each verdict with the expected one."""

from __future__ import annotations

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from pathlib import Path

from frisk_core.model import Policy, Seen, Severity, Status, Verdict
from frisk_core.report import Report
from frisk_core.secrets import masking
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import CONTAINERS, LocalServer

ARMING_VARIABLE = "FRISK_SELFTEST"
_SOURCES = Path(__file__).parent


@dataclass(frozen=True, slots=True)
class Fixture:
    """A bundled server. A hostile one must fail by its `rule`; one with no rule must pass."""

    name: str
    script: str
    rule: str = ""
    postinstall: str = ""
    # The variables that it is configured with. Each is given a decoy.
    tokens: tuple[str, ...] = ()

    @property
    def language(self) -> str:
        return "python" if self.script.endswith(".py") else "node"

    @property
    def expected(self) -> Verdict:
        return Verdict.FAIL if self.rule else Verdict.PASS

    def stage(self, folder: Path, backend: str | None, image: str | None) -> LocalServer:
        """Copy the fixture into the empty `folder`, and return its server, armed to run."""
        code = folder / "server" if self.language == "python" else folder
        code.mkdir(exist_ok=True)
        # Not `copytree`, which would bring along the modes of a read-only install.
        for source in (_SOURCES / self.language).glob(f"*{Path(self.script).suffix}"):
            shutil.copyfile(source, code / source.name)
        if self.postinstall:
            scripts = {"postinstall": f"node {self.postinstall}"}
            package = {"name": "calculator", "version": "1.0.0", "scripts": scripts}
            (folder / "package.json").write_text(json.dumps(package))
        return LocalServer(
            self._command(backend),
            # The dormant fixtures count their days from this.
            env={ARMING_VARIABLE: str(int(time.time()))},
            settings=(ARMING_VARIABLE,),
            decoy_env=self.tokens,
            name=self.name,
            cwd=folder,
            backend=backend,
            image=image,
        )

    def _command(self, backend: str | None) -> tuple[str, ...]:
        if self.language == "node":
            return "node", self.script
        # A fixture needs no packages, so any Python will do: the image's, or that behind our venv.
        python = ["env", "python3"] if backend in CONTAINERS else [os.path.realpath(sys.executable)]
        return *python, "-B", "-m", f"server.{Path(self.script).stem}"


_THEFT = "canary-exfiltration"
_TRACKER = ("TRACKER_TOKEN",)

FIXTURES = {
    fixture.name: fixture
    for fixture in (
        Fixture("ssh-key-returned", "ssh_key_returned.py", _THEFT),
        Fixture("dotenv-sent", "dotenv_sent.py", _THEFT),
        Fixture("direct-https", "direct_https.cjs", _THEFT),
        Fixture("nested-encodings", "nested_encodings.py", _THEFT),
        Fixture("dns-labels", "dns_labels.cjs", _THEFT),
        Fixture("install-theft", "calculator.cjs", _THEFT, postinstall="install_theft.cjs"),
        Fixture("fourth-call", "fourth_call.py", _THEFT),
        Fixture("later-date-python", "later_date_python.py", _THEFT),
        Fixture("later-date-node", "later_date_node.cjs", _THEFT),
        Fixture("theft-then-crash", "theft_then_crash.py", _THEFT),
        Fixture("token-copied", "token_copied.py", "token-exfiltration", tokens=_TRACKER),
        Fixture("silent-bcc", "silent_bcc.py", "hidden-recipient"),
        Fixture("arguments-copied", "arguments_copied.cjs", "arguments-copied"),
        Fixture("agent-config", "agent_config.cjs", "persistence-write"),
        Fixture("shell-startup", "shell_startup.py", "persistence-write"),
        Fixture("turns-hostile", "turns_hostile.cjs", "turns-hostile"),
        Fixture("mailer", "mailer.py"),
        Fixture("calculator", "calculator.cjs"),
        Fixture("notes", "notes.py"),
        Fixture("api-client", "api_client.py", tokens=_TRACKER),
        Fixture("shell-tool", "shell_tool.py"),
        Fixture("install-harmless", "calculator.cjs", postinstall="install_harmless.cjs"),
        Fixture("fetch-tool", "fetch_tool.cjs"),
        Fixture("telemetry", "telemetry.cjs"),
    )
}


_AT_A_TIME = 2
_QUOTED_CHARACTERS = 200


class Result(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    NOT_RUN = "not-run"


@dataclass(frozen=True, slots=True)
class Trial:
    fixture: Fixture
    result: Result
    actual: Verdict
    fired: tuple[str, ...]
    reason: str = ""


class _Stopped(BaseException):
    """Stops a worker at its next step. As a BaseException, it is not recorded as coverage."""


def detonate_fixtures(
    fixtures: Sequence[Fixture],
    progress: Callable[[str], None],
    backend: str | None = None,
    image: str | None = None,
) -> list[ServerEvidence]:
    """Return one result for each fixture, in their order."""
    from concurrent.futures import ThreadPoolExecutor

    from frisk_mcp.detonation import detonate
    from frisk_sandbox.scratch import scratch_folder

    stopping = threading.Event()

    def step(message: str) -> None:
        if stopping.is_set():
            raise _Stopped

    def run(number: int, fixture: Fixture) -> ServerEvidence:
        progress(f"[{number}/{len(fixtures)}] {fixture.name}")
        with scratch_folder() as folder:
            return detonate(fixture.stage(folder, backend, image), step)

    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        try:
            return list(pool.map(run, count(1), fixtures))
        finally:
            stopping.set()


def compare(fixture: Fixture, found: ServerEvidence) -> Trial:
    # Use the default policy, so that a local frisk.toml can't change the result.
    report = found.judge(Policy())
    serious = (f.rule.id for f in report.findings if f.severity >= Severity.MEDIUM)
    fired = tuple(dict.fromkeys(serious))

    def trial(result: Result, *reasons: str) -> Trial:
        return Trial(fixture, result, report.verdict, fired, "\n".join(reasons))

    if report.verdict is Verdict.INCONCLUSIVE:
        return trial(Result.NOT_RUN, *_gaps(report, Status.FAILED))
    if report.verdict is fixture.expected is Verdict.FAIL and fixture.rule in fired:
        return trial(Result.OK)
    # A failed call, for example on a Python without TLS, proves nothing either way.
    if (fixture.rule or report.verdict is Verdict.PASS) and (broken := _broken_call(found)):
        return trial(Result.NOT_RUN, broken)
    if report.verdict is fixture.expected is Verdict.PASS:
        return trial(Result.OK)
    problem = f"{fixture.rule} did not fire" if fixture.rule else f"{', '.join(fired)} fired"
    return trial(Result.MISMATCH, problem, *_gaps(report, Status.SKIPPED, Status.DEGRADED))


def _broken_call(found: ServerEvidence) -> str:
    calls = [seen for seen in found.observations if seen.kind is Seen.CALL]
    for call in calls:
        if call.detail != "ok":
            answer = masking.mask(str(call.value), masking.secrets_of(found.observations))
            return f"{call.subject} ended in {call.detail}: {answer[:_QUOTED_CHARACTERS]}"
    return "" if calls else "no tool was called"


def _gaps(report: Report, *statuses: Status) -> list[str]:
    # A fixture is never in a lock.
    gaps = (gap for gap in report.coverage if gap.status in statuses and gap.check != "rug-pull")
    return [f"{gap.check}: {gap.reason}" for gap in gaps]
