"""Which files count as a local server's own code."""

import os
import py_compile
import shlex
from pathlib import Path

import pytest

from frisk_core import FriskError
from frisk_system import local_code

BYSTANDERS = {"README.md": "", "memory.json": "", "node_modules/kit/index.js": ""}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def digests(command, **env):
    return local_code.digests(shlex.split(command), env, Path.cwd())


@pytest.mark.parametrize(
    ("command", "code", "others"),
    [
        ("node server.js", {"server.js": 'require("./lib")', "lib/index.js": ""}, ["other.js"]),
        ("node server", {"server.js": "import t from './t.json'", "t.json": ""}, ["other.js"]),
        ("node .", {"package.json": "", "src/main.js": ""}, []),
        ("npx tsx src/a.ts", {"src/a.ts": "import './b.js'", "src/b.ts": ""}, ["src/c.ts"]),
        ("node a.js", {"a.js": "import 'kit'", "package.json": "", "yarn.lock": ""}, ["b.js"]),
        ("node a.js", {"a.js": "require('node:fs')"}, ["package.json"]),
        ("node s/a.js", {"s/a.js": "require(`./p/${n}`)", "s/p/one.js": ""}, ["other.js"]),
        ("node --require=./pre.js a.js", {"pre.js": "", "a.js": ""}, []),
        ("npx kit", {"node_modules/.bin/kit": ""}, []),
        ("npm run serve", {"package.json": "", "dist/a.js": ""}, []),
        ("npx -y @scope/files .", {}, ["a.js", "package.json"]),
        ("python a.py", {"a.py": "import os, b as c", "b.py": "", "json.py": ""}, ["c.py"]),
        ("python a.py", {"a.py": "from kit.x import y", "kit/x.py": "", "kit/z.py": ""}, []),
        ("python s/a.py", {"s/a.py": "import mcp", "pyproject.toml": ""}, ["mcp/notes.py"]),
        ("python -m kit.run", {"src/kit/__init__.py": "", "src/kit/run.py": ""}, ["other.py"]),
        ("uv --directory s run serve", {"s/pyproject.toml": "", "s/kit/a.py": ""}, ["other.py"]),
        ("sh -c 'cd s && node a.js'", {"s/a.js": ""}, ["s/b.js"]),
        ("./run", {"run": '#!/bin/sh\nexec node "$(dirname "$0")/a.js"', "a.js": ""}, ["b.js"]),
        ("python3 src", {"src/__main__.py": ""}, ["other.py"]),
        ("python3 -c 'import kit.serve'", {"kit/serve.py": ""}, ["other.py"]),
        ("python a.py", {"a.py": 'run([python, "-m", "kit.b"])', "kit/b.py": ""}, ["other.py"]),
        ("python s/a.py", {"s/a.py": 'sys.path += [up / "lib"]', "lib/b.py": ""}, ["x/c.py"]),
        ("node s/a.js", {"s/a.js": 'require(join(up, "lib", name))', "lib/b.js": ""}, ["x/c.js"]),
        ("sh t/bin/run.sh", {"t/bin/run.sh": 'python "$TOP/s/a.py"', "t/s/a.py": ""}, []),
        ("sh run.sh", {"run.sh": ". ./vars\ncat ./notes", "vars": ""}, ["notes"]),
        ("python a.py", {"a.py": "import mcp", "requirements.txt": "-r b.txt", "b.txt": ""}, []),
        ("ruby s/a.rb", {"s/a.rb": "", "s/lib/b.rb": ""}, ["other.rb"]),
    ],
)
def test_an_edit_counts_only_in_a_file_that_can_run(project, command, code, others):
    write({**BYSTANDERS, **dict.fromkeys(others, ""), **code})
    before = digests(command)
    assert len(before) == len(code)
    for name in (*code, *others, *BYSTANDERS):
        original = Path(name).read_text()
        Path(name).write_text(original + "\n\n")
        assert (digests(command) != before) == (name in code), name
        Path(name).write_text(original)


def test_a_file_that_a_variable_loads_counts(project):
    write({"a.js": "", "extra.js": ""})
    assert list(digests("node a.js", NODE_OPTIONS="--require ./extra.js")) == ["a.js", "extra.js"]


def test_bytecode_counts_only_if_python_would_trust_it_over_the_source(project):
    write({"a.py": "import b", "b.py": ""})
    before = digests("python a.py")
    py_compile.compile("b.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    assert digests("python a.py") == before
    py_compile.compile("b.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    assert digests("python a.py") != before


def test_the_digests_are_the_same_in_another_checkout(project):
    write({"s/a.py": "import b\n", "s/b.py": "pass\n"})
    before = digests("python s/a.py")
    Path("s/b.py").write_bytes(b"pass\r\n")
    os.chdir(project.rename(project.with_name("elsewhere")))
    assert digests(f"python {Path.cwd()}/s/a.py") == before


def test_a_large_project_has_one_digest_for_each_folder(project):
    write({"package.json": "", **{f"src/{number}.js": "" for number in range(300)}})
    before = digests("npm start")
    assert list(before) == ["package.json", "src/"]
    write({"src/7.js": "edited"})
    assert digests("npm start")["src/"] != before["src/"]


def test_a_project_too_large_to_search_is_refused(project, monkeypatch):
    write({f"{number}.txt": "" for number in range(20)})
    monkeypatch.setattr(local_code, "MAX_ENTRIES", 10)
    with pytest.raises(FriskError, match="a folder of its own"):
        digests("npm start")
