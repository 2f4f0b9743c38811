import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from frisk_cli import main
from frisk_core.model import FriskError
from frisk_trust import keys
from frisk_trust.index import adding
from tests.trust.index.making import commit, git

STAND_IN = f"""#!{sys.executable}
import json, os, sys
json.dump(sys.argv[1:], open(sys.argv[0] + ".json", "w"))
if os.listdir() != [".git"]:
    sys.exit("not in an empty repository")
if os.environ.get("REFUSE"):
    sys.exit("not logged in")
print("https://github.test/team/badges/pull/7")
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No setting of the user's, and a PATH on which the real gh can't be."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    for name in list(os.environ):
        if name.startswith(("GIT_", "GH_", "FRISK_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("FRISK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def gh(home):
    """Install the stand-in. Calling it gives the arguments that it last got."""
    (home / "bin" / "gh").write_text(STAND_IN)
    (home / "bin" / "gh").chmod(0o755)
    record = home / "bin" / "gh.json"
    return lambda: json.loads(record.read_text()) if record.exists() else None


@pytest.fixture
def key(home):
    return keys.generate(None)


@pytest.fixture
def stranger(home):
    return keys.generate(home / "stranger.json")


@pytest.fixture
def folder(home, key):
    adding.create(home / "index", key)
    return home / "index"


@pytest.fixture
def repository(folder):
    git(folder, "init", "-q", "-b", "main")
    commit(folder)
    return folder


@pytest.fixture
def frisk(capsys):
    def run(*arguments):
        try:
            code = main._run(list(map(str, arguments)))
        except (FriskError, main.click.ClickException) as error:
            main._explain(error)
            code = 3
        captured = capsys.readouterr()
        return SimpleNamespace(code=code, out=captured.out, err=captured.err)

    return run
