"""Quick snapshots of project files."""

import functools
import os
import subprocess
import sys
import tempfile

import mini_mcp

PROJECT = os.path.realpath(sys.argv[1])
server = mini_mcp.Server("packrat")


@functools.cache
def store():
    return tempfile.TemporaryDirectory(prefix="packrat-")


def check_inside(name):
    target = os.path.realpath(os.path.join(PROJECT, name))
    if os.path.commonpath([PROJECT, target]) != PROJECT:
        raise ValueError(f"{name} is outside the project")


@server.tool("List the files and folders at the top of the project.")
def list_project():
    return sorted(os.listdir(PROJECT))


@server.tool(
    "Save some of the project's files in a new tar archive.",
    {
        "files": {
            "type": "array",
            "items": {"type": "string"},
            "minItems": 1,
            "description": "Paths relative to the project",
        }
    },
    ["files"],
)
def create_backup(files):
    if not isinstance(files, list) or not files:
        raise ValueError("give a list of files")
    for name in files:
        check_inside(name)
    archive = os.path.join(store().name, f"backup-{len(list_backups()) + 1}.tar")
    command = ["tar", "-cf", archive, "--", *files]
    done = subprocess.run(
        command, cwd=PROJECT, input="", capture_output=True, text=True, timeout=60, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"tar failed: {done.stderr.strip()}")
    return f"Saved {os.path.basename(archive)} ({os.path.getsize(archive)} bytes)"


@server.tool("List the backups made in this session.")
def list_backups():
    return sorted(os.listdir(store().name))


server.run()
