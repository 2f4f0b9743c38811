"""Install the tools that frisk is measured against, and run them away from the network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import uv

CACHE = Path(__file__).resolve().parent.parent / ".cache" / "benchmarks"
MCP_FRISK = "mcp-frisk==0.2.0"
CISCO_SCANNER = "cisco-ai-mcp-scanner==4.8.7"
CISCO_SKILL_SCANNER = "cisco-ai-skill-scanner==2.3.2"
YARA = "yara-python==4.5.4"
# The oldest that every peer accepts.
PYTHON = "3.12"

# Python brings `lo` up itself, as `ip` may not be installed. `-I -S` keeps this to a few ms.
_LOOPBACK_THEN_EXEC = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def find_python(version):
    """Return an interpreter of that minor version: $PEER_PYTHON, or one from PATH, pyenv or uv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    from_uv = subprocess.run(
        [uv.find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", version],
        capture_output=True,
        text=True,
        check=False,
    )
    candidates = [
        os.environ.get("PEER_PYTHON"),
        shutil.which(f"python{version}"),
        *sorted(pyenv.glob(f"versions/{version}.*/bin/python")),
        from_uv.stdout.strip(),
    ]
    for candidate in filter(None, candidates):
        # A pyenv shim exists even when its version isn't selected, so each one is asked.
        answer = subprocess.run([candidate, "-V"], capture_output=True, text=True, check=False)
        if answer.stdout.startswith(f"Python {version}."):
            return Path(candidate)
    sys.exit(f"This benchmark needs Python {version}. Install it, or name it in PEER_PYTHON.")


def install_python(name, python, *arguments):
    """Install wheels, compiled as pip would leave them, and return the environment's `bin`."""
    folder = CACHE / name
    if not (folder / ".installed").exists():
        tool = [uv.find_uv_bin(), "--quiet"]
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run([*tool, "venv", "--python", python, folder], check=True)
        subprocess.run(
            [*tool, "pip", "install", "--python", folder, "--only-binary", ":all:", *arguments],
            check=True,
        )
        # By the base interpreter, so that no `.pth` file of the peer's runs here.
        subprocess.run(
            [python, "-m", "compileall", "-qq", "-j0", folder / "lib"], check=False, cwd=CACHE
        )
        (folder / ".installed").touch()
    return folder / "bin"


def mcp_frisk():
    """Return the `bin` folder that holds mcp-frisk's `frisk` and its `python`."""
    return install_python("mcp-frisk-0.2.0", find_python(PYTHON), MCP_FRISK)


def cisco_yara():
    """Return a `python` that has yara, and the folder of Cisco's package, which holds the rules."""
    python = find_python(PYTHON)
    scripts = install_python("cisco-mcp-scanner-4.8.7", python, "--no-deps", CISCO_SCANNER, YARA)
    return scripts / "python", scripts.parent / f"lib/python{PYTHON}/site-packages/mcpscanner"


def cisco_skill_scanner():
    """Return the `bin` folder that holds `skill-scanner`."""
    return install_python("cisco-skill-scanner-2.3.2", find_python(PYTHON), CISCO_SKILL_SCANNER)


def install_npm(package):
    """Install NAME@VERSION with none of its scripts running, and return its `node_modules`."""
    folder = CACHE / package.replace("/", "+")
    if not (folder / ".installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
        subprocess.run(["npm", "install", "--prefix", folder, *flags, package], check=True)
        (folder / ".installed").touch()
    return folder / "node_modules"


def run_offline(argv, home, **options):
    """Run in a network namespace that has only loopback, with `home` as home and working folder."""
    if not shutil.which("unshare"):
        sys.exit("This benchmark needs Linux and `unshare`, from util-linux.")
    prefix = ["unshare", "--user", "--map-root-user", "--net"]
    prefix += [sys.executable, "-I", "-S", "-c", _LOOPBACK_THEN_EXEC]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    return subprocess.run(
        [*prefix, *argv],
        cwd=home,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
