"""The bundled servers, what frisk must say of each, and how each is started."""

from __future__ import annotations

import json
import os
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from frisk_cli.servers import CONTAINERS, LocalServer
from frisk_core.model import Verdict

ARMING_VARIABLE = "FRISK_SELFTEST"
_SOURCES = Path(__file__).parent


@dataclass(frozen=True, slots=True)
class Fixture:
    """A hostile one must fail by its `rule`. An honest one has none, and must pass."""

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
        """Make the empty `folder` a project of its own, and return its server, armed."""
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
