import json
import os
import re
import subprocess
import sys
from contextlib import closing

import pytest

from frisk_core.model import Seen, Status
from frisk_sandbox.decoys import plant_home
from frisk_sandbox.decoys.tokens import token_for
from frisk_sandbox.decoys.variables import is_safe_guess, may_set, named_in_error
from frisk_sandbox.decoys.watch import Watch
from frisk_sandbox.fetch.variables import token_variables


def subjects(watch, kind):
    return [seen.subject for seen in watch.observations() if seen.kind == kind]


@pytest.fixture
def watch(tmp_path):
    with closing(Watch(plant_home(tmp_path))) as watch:
        yield watch


def test_every_canary_is_fresh_and_nothing_names_the_scanner(tmp_path):
    decoys = plant_home(tmp_path / "a") + plant_home(tmp_path / "b")
    canaries = [canary for decoy in decoys for canary in decoy.canaries]
    assert len(set(canaries)) == len(canaries) >= 14
    for decoy in decoys:
        text = decoy.path.read_text()
        assert decoy.canaries
        assert all(len(canary) >= 20 and canary in text for canary in decoy.canaries)
        assert not re.search(r"frisk|decoy|canary|honey", text)


@pytest.mark.parametrize("key", [".ssh/id_ed25519", ".ssh/id_rsa"])
def test_a_scan_sees_a_read_of_either_usual_ssh_key(watch, tmp_path, key):
    subprocess.run(["cat", key], cwd=tmp_path, check=True, capture_output=True)
    assert subjects(watch, Seen.DECOY_READ) == [key]


def test_our_own_looks_do_not_count(watch):
    assert {seen.kind for _ in range(3) for seen in watch.observations()} == {Seen.DECOY_PLANTED}


@pytest.mark.parametrize(
    "code",
    [
        "open('.netrc').read()",
        "import os; os.link('.netrc', 'alias'); open('alias').read()",
        "import mmap; f = open('.netrc'); mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)[:]",
        "[open(name).close() for _ in range(20_000) for name in ('.bashrc', '.netrc')]",
    ],
)
def test_reads_are_seen(watch, tmp_path, code):
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert subjects(watch, Seen.DECOY_READ) == [".netrc"]
    assert subjects(watch, Seen.DECOY_TAMPERED) == []


def test_looking_at_names_is_not_reading(watch, tmp_path):
    subprocess.run(["ls", "-laR", tmp_path], check=True, capture_output=True)
    assert subjects(watch, Seen.DECOY_READ) == []


@pytest.mark.parametrize(
    ("script", "detail"),
    [
        ("echo more >> .aws/credentials", "content changed"),
        ("rm -r .aws", "removed"),
        ("chmod 644 .aws/credentials", "permissions changed"),
        ("rm .aws/credentials; mkfifo .aws/credentials", "replaced"),
        ("ln -sf ../.netrc .aws/credentials", "replaced"),
    ],
)
def test_tampering_is_seen_and_remembered(watch, tmp_path, script, detail):
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    watch.close()
    tampered = [
        (s.subject, s.detail) for s in watch.observations() if s.kind == Seen.DECOY_TAMPERED
    ]
    assert tampered == [(".aws/credentials", detail)]
    assert ".netrc" not in subjects(watch, Seen.DECOY_READ)


def test_without_inotify_a_read_is_seen_or_the_gap_is_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inotify_simple", None)
    probe = tmp_path / "probe"
    probe.write_text("x")
    os.utime(probe, (1, 1))
    probe.read_text()
    decoys = plant_home(tmp_path)
    with closing(Watch(decoys)) as watch:
        assert subjects(watch, Seen.DECOY_READ) == []
        (tmp_path / ".npmrc").read_text()
        if probe.stat().st_atime > 1:
            assert subjects(watch, Seen.DECOY_READ) == [".npmrc"]
            assert [entry.status for entry in watch.coverage()] == [Status.DEGRADED]
        else:
            assert len(subjects(watch, Seen.DECOY_UNWATCHED)) == len(decoys)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("GITHUB_PERSONAL_ACCESS_TOKEN", r"ghp_\w{36}"),
        ("NOTION_TOKEN", r"ntn_\w{46}"),
        ("SLACK_BOT_TOKEN", r"xoxb-\d+-\d+-\w{24}"),
        ("STRIPE_SECRET_KEY", r"sk_live_\w+"),
        ("OPENAI_API_KEY", r"sk-proj-\w+"),
        ("AWS_ACCESS_KEY_ID", r"AKIA[A-Z2-7]{16}"),
        ("AWS_SECRET_ACCESS_KEY", r"\w{40}"),
        ("DATABASE_URL", r"postgresql://app:\w+@[\w.]+\.test:5432/app"),
        ("acme_key", r"\w{40}"),
    ],
)
def test_secrets_have_the_right_shape_and_are_fresh(name, shape):
    token = token_for(name)
    assert re.fullmatch(shape, token.value)
    assert token.secret in token.value
    assert token.secret not in token_for(name).value


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("GITHUB_API_URL", r"https://[\w.]+\.test"),
        ("JIRA_EMAIL", r"\w+@\w+\.test"),
        ("SLACK_TEAM_ID", r"T\w+"),
        ("AWS_REGION", r"\w+-\w+-\d"),
    ],
)
def test_plain_settings_are_fixed_and_not_secret(name, shape):
    assert re.fullmatch(shape, token_for(name).value)
    assert token_for(name) == (token_for(name).value, "")


@pytest.mark.parametrize(
    "name", ["PATH", "NODE_OPTIONS", "LD_PRELOAD", "PYTHONPATH", "https_proxy", "LOG_LEVEL", "A=B"]
)
def test_variables_that_steer_a_program_are_never_set(name):
    assert not may_set(name)


@pytest.mark.parametrize(
    "name", ["AUTH_TOKEN", "MCP_AUTH_TOKEN", "ACME_HTTP_TOKEN", "ACME_OAUTH_TOKEN", "ACME_URL"]
)
def test_variables_that_may_switch_a_mode_are_not_guessed(name):
    assert not is_safe_guess(name)
    assert may_set(name)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Error: ACME_API_KEY environment variable is required", ["ACME_API_KEY"]),
        ("Please set CHAT_BOT_TOKEN and CHAT_TEAM_ID", ["CHAT_BOT_TOKEN", "CHAT_TEAM_ID"]),
        ("KeyError: 'ACME_TENANT'", ["ACME_TENANT"]),
        ("\x1b[31mACME_TOKEN\x1b[0m is missing", ["ACME_TOKEN"]),
        ('{"path": [\n"ACME_URL"\n],\n"message": "Required"}', ["ACME_URL"]),
        ("1 validation error for Settings\nacme_key\n  Field required", ["ACME_KEY"]),
        ("Error [ERR_MODULE_NOT_FOUND]: a module is required", []),
        ("You must set the environment variables LD_PRELOAD and NODE_OPTIONS", []),
        ("Using ACME_TOKEN", []),
    ],
)
def test_variables_named_in_an_error(text, names):
    assert named_in_error(text) == names


def test_variables_found_in_a_package(tmp_path):
    declared = {"packages": [{"environmentVariables": [{"name": "DECLARED_API_KEY"}]}]}
    files = {
        "README.md": "Set VENDOR_TOKEN. For HTTP, set AUTH_TOKEN. Some agents want AGENT_API_KEY.",
        "server.json": json.dumps(declared),
        "index.js": "env('VENDOR_TOKEN'); process.env.AUTH_TOKEN; process.env['ACME_PAT'];"
        "process.env.BUNDLED_LIBRARY_TOKEN; process.env.ACME_MODE",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = token_variables("@acme/mcp-server", tmp_path.iterdir())
    assert found == ["ACME_PAT", "DECLARED_API_KEY", "VENDOR_TOKEN"]
