import shlex

import pytest

from frisk_core.model import FriskError
from frisk_system.runners import recognise


@pytest.mark.parametrize(
    ("command", "specs", "program", "args", "exact"),
    [
        ("npx -y @acme/notes .", ["@acme/notes"], None, ["."], False),
        ("/usr/bin/npx --yes notes@1.2.3 -p 80", ["notes@1.2.3"], None, ["-p", "80"], True),
        ("npx notes@v1.2.3-rc.1", ["notes@1.2.3-rc.1"], None, [], True),
        ("npx notes@1.2", ["notes@1.2"], None, [], False),
        ("npx @acme/notes@next", ["@acme/notes@next"], None, [], False),
        ("npx -p a@1.0.0 --package=b@^2 go x", ["a@1.0.0", "b@^2"], "go", ["x"], False),
        ("npm exec --yes -- notes --flag", ["notes"], None, ["--flag"], False),
        ("npm exec notes one -y -- --flag", ["notes"], None, ["one", "--flag"], False),
        ("pnpm dlx notes", ["notes"], None, [], False),
        ("bunx notes@2.0.0", ["notes@2.0.0"], None, [], True),
        ("uvx Note_Server --from x", ["note-server"], None, ["--from", "x"], False),
        ("uvx notes@1.2", ["notes==1.2"], None, [], True),
        ("uvx notes@latest", ["notes"], None, [], False),
        ("uvx notes[a,b]==1.2", ["notes[a,b]==1.2"], None, [], True),
        ("uvx notes==1.*", ["notes==1.*"], None, [], False),
        ("uv tool run --from notes==1 go", ["notes==1"], "go", [], True),
        ("uvx --with 'a>=1,<2,b[x,y]' n@1", ["n==1", "a>=1,<2", "b[x,y]"], None, [], False),
        ("pipx run --spec notes==3 go -v", ["notes==3"], "go", ["-v"], True),
    ],
)
def test_runner_commands(command, specs, program, args, exact):
    request = recognise(shlex.split(command))
    assert [spec.text for spec in request.specs] == specs
    assert (request.program, list(request.args), request.exact) == (program, args, exact)


@pytest.mark.parametrize("command", ["node server.js", "uv run server.py", "npm start", "pipx"])
def test_other_commands_are_left_alone(command):
    assert recognise(command.split()) is None


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("npx -y", "names no package"),
        ("npx -p", "needs a value"),
        ("npx acme/notes", "not a package name"),
        ("npx github:acme/notes", "not a package name"),
        ("npx notes@git+https://git.test/a.git", "not a package name"),
        ("npx notes@npm:other", "not a package name"),
        ("npx notes@..", "not a package name"),
        ("npx notes.tgz", "not a package name"),
        ("npx -p --ignore-scripts=false go", "not a package name"),
        ("npx --userconfig ./rc notes", "--userconfig"),
        ("npx -c 'echo hi'", "'-c'"),
        ("npx --registry file:///srv notes", "not an http"),
        ("uvx --from . notes", "not a package name"),
        ("uvx --from git+https://git.test/a notes", "not a package name"),
        ("uvx --with 'a @ https://files.test/a.zip' notes", "not a package name"),
        ("uvx --with 'a\n--no-binary :all:' notes", "not a package name"),
        ("uvx --python ./python notes", "not a version"),
        ("uvx --config-file uv.toml notes", "--config-file"),
        ("pipx run --pip-args=--pre notes", "--pip-args"),
        ("pipx run script.py", "not a package name"),
    ],
)
def test_refusals_name_the_cause(command, cause):
    with pytest.raises(FriskError, match=cause):
        recognise(shlex.split(command))


def test_a_refusal_does_not_repeat_a_password():
    with pytest.raises(FriskError) as error:
        recognise(["npx", "git+https://me:hunter22@git.test/a.git"])
    assert "hunter22" not in str(error.value)


def test_an_index_cannot_borrow_the_login_of_a_named_one():
    request = recognise(["uvx", "--index", "corp=https://other.test/simple", "notes"])
    assert request.options == ("--index=https://other.test/simple",)
