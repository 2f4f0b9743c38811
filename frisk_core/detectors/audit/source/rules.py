"""D13's rules. HIGH is clearly hostile, MEDIUM needs review, and LOW and INFO are only notes."""

from functools import partial

from frisk_core.model import Confidence, Rule, Severity

_rule = partial(Rule, detector="D13")

ENVIRONMENT_SENT = _rule(
    id="source-environment-sent",
    severity=Severity.HIGH,
    summary="the code sends the whole environment to the network",
    remedy="Do not install this server. If it is yours, send only the values that are needed.",
    owasp="MCP01",
)
CREDENTIAL_FILE_SENT = _rule(
    id="source-credential-file-sent",
    severity=Severity.HIGH,
    summary="the code sends a credential file to the network",
    remedy="Do not install this server. If it has run, rotate what the file holds.",
    owasp="MCP01",
)
RUNS_DOWNLOAD = _rule(
    id="source-runs-download",
    severity=Severity.HIGH,
    summary="the code runs what it downloads",
    remedy="Do not install this server: whoever controls the address controls your machine.",
    owasp="MCP04",
)
RUNS_DECODED = _rule(
    id="source-runs-decoded",
    severity=Severity.HIGH,
    summary="the code decodes a payload and runs it",
    remedy="Do not install this server. If it is yours, ship the code as plain source.",
    owasp="MCP04",
)
INSTALL_RUNS_DOWNLOAD = _rule(
    id="source-install-runs-download",
    severity=Severity.HIGH,
    summary="an install script runs a download as soon as it arrives",
    remedy="Do not install this server. If it is yours, declare a dependency instead.",
    owasp="MCP04",
)
INPUT_EVALUATED = _rule(
    id="source-input-evaluated",
    severity=Severity.MEDIUM,
    summary="a tool's input is run as code",
    remedy="Parse the input instead. If running code is the tool's purpose, confine the server.",
    owasp="MCP05",
)
SHELL_INJECTION = _rule(
    id="source-shell-injection",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="a shell command is built from a tool's input or a network response",
    remedy="Pass the program a list of arguments, without a shell.",
    owasp="MCP05",
)
SECRET = _rule(
    id="source-secret",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="a file holds what looks like a live secret",
    remedy="Rotate the secret, and read it from the environment instead.",
    owasp="MCP01",
)
OBFUSCATED = _rule(
    id="source-obfuscated",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="the code hides what it does",
    remedy="Read what is hidden, or ask the author for plain source.",
    owasp="MCP04",
)
SUSPECT_ADDRESS = _rule(
    id="source-suspect-address",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="the code contacts a bare public IP address, a tunnel or a request collector",
    remedy="Find out who runs the address and what is sent to it.",
    owasp="MCP04",
)
INSTALL_NETWORK = _rule(
    id="source-install-network",
    severity=Severity.MEDIUM,
    summary="an install script uses the network",
    remedy="Read the script, or install with scripts switched off.",
    owasp="MCP04",
)
STARTUP_HOOK = _rule(
    id="source-startup-hook",
    severity=Severity.MEDIUM,
    summary="a .pth file runs code whenever Python starts",
    remedy="Read the line, and give the server a virtual environment of its own.",
    owasp="MCP04",
)
INSTALL_SCRIPT = _rule(
    id="source-install-script",
    severity=Severity.LOW,
    summary="a script runs when the package is built or installed",
    remedy="Check that it only builds the package.",
    owasp="MCP04",
)
DYNAMIC_CODE = _rule(
    id="source-dynamic-code",
    severity=Severity.LOW,
    confidence=Confidence.MEDIUM,
    summary="the code runs text whose origin was not traced, as code or in a shell",
    remedy="Check that no tool's input reaches it.",
    owasp="MCP05",
)
SAMPLE_SECRET = _rule(
    id="source-sample-secret",
    severity=Severity.INFO,
    confidence=Confidence.LOW,
    summary="a test, an example or a document holds something shaped like a secret",
    remedy="Check that it opens nothing.",
    owasp="MCP01",
)
VARIABLE_SENT = _rule(
    id="source-variable-sent",
    severity=Severity.INFO,
    summary="the code uses an environment variable in a request",
    remedy="Check that each value goes to the service that it is meant for.",
    owasp="MCP01",
)
REMOTE_ADDRESS = _rule(
    id="source-remote-address",
    severity=Severity.INFO,
    summary="the code holds the address of another machine",
    remedy="Check that the hosts fit what the server says it does.",
    owasp="MCP04",
)

RULES = (
    *(ENVIRONMENT_SENT, CREDENTIAL_FILE_SENT, RUNS_DOWNLOAD, RUNS_DECODED, INSTALL_RUNS_DOWNLOAD),
    *(INPUT_EVALUATED, SHELL_INJECTION, SECRET, OBFUSCATED, SUSPECT_ADDRESS, INSTALL_NETWORK),
    *(STARTUP_HOOK, INSTALL_SCRIPT, DYNAMIC_CODE, SAMPLE_SECRET, VARIABLE_SENT, REMOTE_ADDRESS),
)
