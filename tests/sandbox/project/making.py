"""Small projects, and a way to start them in the real sandbox."""

import json
from pathlib import Path

from frisk_sandbox.session import open_session


def folder(files, name="app"):
    for path, content in files.items():
        file = Path(name, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def touching(marker):
    return f"import pathlib; pathlib.Path({str(marker)!r}).touch()\n"


def output(project):
    assert project.command, project.coverage
    session = open_session(project.command, cwd=project.cwd, mounts=project.mounts, env=project.env)
    with session as opened, opened.spawn() as process:
        out, err = process.communicate(timeout=60)
    assert process.returncode == 0, err.decode()
    return out.decode().strip()


def reason(project, check):
    return " ".join(entry.reason for entry in project.coverage if entry.check == check)
