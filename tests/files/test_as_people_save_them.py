"""However a file was saved, it gives a clean file's result or a message that names the cause."""

import json
from pathlib import Path

import pytest

from frisk_core import FriskError
from frisk_mcp import configs
from frisk_mcp.batch import lists
from frisk_mcp.batch.model import JobKind
from frisk_sandbox.project.manifests import Files, declared, ecosystems
from frisk_source import decoding

TYPED = {
    "mcp.json": '{\n"mcpServers": {\n"café": {"url": "https://a.test/"},\n'
    '"b": {"command": "node", "args": ["é"]}\n}\n}\n',
    "config.toml": '[mcp_servers.b]\ncommand = "node"\nargs = ["é"]\n',
    "config.yaml": "mcpServers:\n  b:\n    command: node\n    args: [é]\n",
    "trusted.txt": "0123456789abcdef\n01f85f52c664e6ff\n",
    "list.txt": "# Café\ntools.json\nlisting.json\n",
    "list.jsonl": '{"id": "café", "target": "tools.json"}\n{"target": "listing.json"}\n',
    "package.json": '{\n"name": "café",\n"dependencies": {"left-pad": "1.3.0"}\n}\n',
    "pyproject.toml": '[project]\nname = "café"\ndependencies = ["six==1.16.0"]\n',
    "requirements.txt": "# Café\nsix==1.16.0 \\\n  --hash=sha256:00\nidna>=3\n",
    "server.py": 'import os\nos.system("café")\n',
}
TOOLS = "--format json --name notes --file tools.json"
BADGE = "badge verify --trusted-keys key.pub.json"
INDEX = f"{BADGE} --index index badge.json"
# Each file, and the command that reads it, with the exit code that the clean one gives.
COMMANDS = {
    "tools.json": (f"verify {TOOLS} --lock lock-v1.json", 0),
    "listing.json": (
        "verify --format json --name notes --file listing.json --lock lock-v1.json",
        0,
    ),
    "lock-v1.json": (f"verify {TOOLS} --lock lock-v1.json", 0),
    "lock-v2.json": (f"verify {TOOLS} --lock lock-v2.json", 0),
    "mcp-frisk.lock": (f"verify {TOOLS} --lock mcp-frisk.lock", 0),
    "baseline.json": (f"scan --no-lock {TOOLS} --baseline baseline.json --fail-on low", 0),
    "policy.toml": (f"scan --no-lock {TOOLS} --policy policy.toml", 2),
    "report.json": (f"{BADGE} --offline --report report.json badge.json", 0),
    "old.json": ("compare --format json old.json report.json", 0),
    "history.jsonl": ("history --verify history.jsonl", 0),
    "badge.json": (f"{BADGE} --offline badge.json", 0),
    "key.pub.json": (f"{BADGE} --offline badge.json", 0),
    "own.priv.json": ("badge sign --quiet --key own.priv.json --badge-out b.json report.json", 0),
    "trusted.txt": ("badge verify --trusted-keys trusted.txt --offline badge.json", 0),
    "index/frisk-index.json": (INDEX, 2),
    "index/keys/project.json": (INDEX, 2),
    "index/badges/notes/1.2.0.json": ("index validate index", 0),
    "index/revocations/notes/1.2.0.json": (INDEX, 2),
}
MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt")
SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "PowerShell": lambda text: f"\ufeff{text}\n".replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "no last newline": lambda text: text.rstrip().encode(),
}


def commented(text):
    return "// Ask Zoë first.\n" + text.rstrip().removesuffix("}") + ", /* the end */ }\n"


def hashed(text):
    return "# Ask Zoë first.\n" + text.replace("\n", " \n")


def swap(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def fenced(text):
    return f"```\n{text}```\n"


def ansi(text):
    return json.dumps(json.loads(text), ensure_ascii=False).encode("cp1252")


def prepared(run, name):
    path = Path(name)
    if name in TYPED:
        path.write_bytes(TYPED[name].encode())
    elif name == "old.json":
        path.write_bytes(Path("report.json").read_bytes())
    elif name == "own.priv.json":
        run("badge keygen --key own.priv.json")
    return path, path.read_text("utf-8")


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def outcome(run, name):
    """The exit code, and all that came of reading the file."""
    if name in COMMANDS:
        done = run(COMMANDS[name][0])
        return done.code, done.said.replace('\\"', '"')
    if name in MANIFESTS:
        files = Files(Path.cwd())
        found = [declared(files, ecosystem) for ecosystem in ecosystems(files)]
        return (3, str(files.coverage())) if files.coverage() else (0, str(found))
    if name.startswith("list."):
        jobs = list(lists.read(name, pytest.fail))
        return 3 * any(job.kind is not JobKind.FILE for job in jobs), str(jobs)
    if name == "server.py":
        text, is_exact = decoding.decode(Path(name).read_bytes(), decoding.Form.PYTHON)
        return int(not is_exact), text.rstrip()
    try:
        entries = configs.load(Path(name))
    except FriskError as error:
        return 3, str(error)
    servers = [(getattr(e.server, "argv", ()), e.name, e.server, e.problem) for e in entries]
    return 3 * any(entry.problem for entry in entries), str(servers)


def clean_outcome(run, name):
    clean = outcome(run, name)
    assert clean[0] == COMMANDS.get(name, ("", 0))[1]
    return clean


@pytest.mark.parametrize("name", {**COMMANDS, **TYPED})
def test_encodings_and_line_endings_change_nothing(run, name):
    path, text = prepared(run, name)
    clean = clean_outcome(run, name)
    for saving, saved in SAVINGS.items():
        save(path, saved(text))
        assert outcome(run, name) == clean, saving


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        *(
            (name, commented)
            for name in (*COMMANDS, "mcp.json")
            if name.endswith(".json") and "badge" not in name and "revocations" not in name
        ),
        *((name, hashed) for name in ("mcp-frisk.lock", "policy.toml", "trusted.txt")),
        *((name, hashed) for name in ("config.toml", "config.yaml", "pyproject.toml", "list.txt")),
        ("baseline.json", swap('"D5"', '"d5"')),
        ("baseline.json", swap("common-name", "Common-Name")),
        ("policy.toml", swap('"medium"', '"MEDIUM"')),
        ("policy.toml", swap("reworded", "Reworded")),
        ("trusted.txt", str.upper),
        ("mcp.json", swap('{"url"', '{"type": "Remote ", "url"')),
    ],
)
def test_harmless_edits_change_nothing(run, name, edit):
    path, text = prepared(run, name)
    clean = clean_outcome(run, name)
    save(path, edit(text))
    assert outcome(run, name) == clean


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        *((name, ansi, "as UTF-8") for name in ("tools.json", "lock-v1.json", "old.json")),
        ("mcp.json", ansi, "line 1 is neither UTF-8 nor UTF-16"),
        ("policy.toml", lambda text: text.encode("cp1252"), "line 7 is neither UTF-8"),
        *(
            (name, fenced, "Markdown code fence (remove it)")
            for name in (
                *("lock-v1.json", "baseline.json", "policy.toml", "badge.json", "old.json"),
                *("own.priv.json", "key.pub.json", "index/frisk-index.json", "package.json"),
                *("mcp.json", "config.toml", "config.yaml"),
            )
        ),
        ("badge.json", commented, "comment is not allowed here"),
        ("badge.json", swap("\n}", ",\n}"), "a comma follows the last member"),
        ("package.json", commented, "comment is not allowed here"),
        ("lock-v1.json", swap('  "servers"', '<<<<<<< HEAD\n  "servers"'), "a merge conflict"),
        ("baseline.json", swap('"notes"', "“notes”"), "a curly quote"),
        ("config.toml", swap("command =", "command\xa0="), "line 2: the line has an unusual"),
        ("config.yaml", swap("  b:", "\tb:"), "indented with a tab"),
        ("policy.toml", swap("é", "e\u0301"), "accent that is stored apart"),
        *(
            (name, swap(key, key.upper()), f'has the wrong letter case (write "{key}")')
            for name, key in (
                ("tools.json", "tools"),
                ("tools.json", "description"),
                ("tools.json", "inputSchema"),
                ("lock-v1.json", "frisk_lock"),
                ("lock-v1.json", "items"),
                ("baseline.json", "findings"),
                ("policy.toml", "fail_on"),
                ("policy.toml", "description"),
                ("mcp.json", "mcpServers"),
                ("config.toml", "args"),
            )
        ),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(run, name, edit, cause):
    path, text = prepared(run, name)
    save(path, edit(text))
    code, said = outcome(run, name)
    # A listing is still scanned, and a misread definition is drift.
    assert code == 3 or (name, code) == ("tools.json", 2)
    assert cause in said


def test_a_key_that_is_commented_out_is_not_trusted(run):
    for text in ("# 01f85f52c664e6ff", "/*\n01f85f52c664e6ff\n*/", '[ // "01f85f52c664e6ff"\n]'):
        save(Path("trusted.txt"), text)
        code, said = outcome(run, "trusted.txt")
        assert (code, "unknown signer" in said) == (1, True)


@pytest.mark.parametrize("name", ["mcp.json", "config.toml", "config.yaml"])
def test_an_extension_in_capitals_changes_nothing(run, name):
    path, _ = prepared(run, name)
    clean = clean_outcome(run, name)
    assert outcome(run, str(path.rename(name.upper()))) == clean


@pytest.mark.parametrize("name", ["Frisk.toml", "frisk.LOCK", "Requirements.TXT"])
def test_a_file_that_only_some_systems_would_find_is_not_passed_over(run, name):
    Path(name).write_text("")
    if Path(name.lower()).exists():
        pytest.skip("this file system ignores letter case")
    said = run(f"scan {TOOLS}").said + str(Files(Path.cwd()).coverage())
    assert name in said
    assert "letter case" in said


@pytest.mark.parametrize(
    ("name", "flags"),
    [("lock-v1.json", "--lock"), ("baseline-v2.json", "--write-baseline")],
)
def test_comments_are_never_lost_to_a_rewrite(run, name, flags):
    path, text = prepared(run, name)
    save(path, commented(text))
    assert run(f"scan {TOOLS} {flags} {name}").code == 0
    refused = run(f"scan --name other --file tools.json {flags} {name}")
    assert (refused.code, "has comments" in refused.err) == (3, True)
    assert path.read_text("utf-8") == commented(text)


def test_a_baseline_entry_under_a_mistyped_server_is_reported(run):
    path, text = prepared(run, "baseline.json")
    save(path, text.replace('"notes"', '"Notes"'))
    report = run(COMMANDS["baseline.json"][0]).report
    assert (len(report["stale_baseline_entries"]), report["accepted"]) == (1, [])


def test_a_baseline_keeps_its_note(run):
    save(Path("noted.json"), '{"version": 1, "note": "Ask Zoë.", "findings": []}')
    assert run(f"scan {TOOLS} --write-baseline noted.json").code == 0
    written = json.loads(Path("noted.json").read_bytes())
    assert (written["note"], len(written["findings"])) == ("Ask Zoë.", 1)


@pytest.mark.parametrize(
    "line",
    [
        "scan --config bad.json",
        "verify --lock lock-v1.json --config bad.json",
        "detonate --config bad.json",
        "scan --file tools.json --policy bad.json",
        "scan --file tools.json --baseline bad.json",
        "audit --no-run --policy bad.json .",
    ],
)
def test_a_scan_that_cannot_begin_still_gives_a_whole_report(run, line):
    save(Path("bad.json"), '{\n"a" 1}')
    as_json, as_sarif = (run(line, "--format", form) for form in ("json", "sarif"))
    assert (as_json.code, as_json.report["verdict"]) == (3, "inconclusive")
    assert ("servers" in as_json.report) == ("--config" in line)
    (result,) = as_sarif.report["runs"][0]["results"]
    assert "bad.json" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "bad.json"
    assert run(line, "--output", "bad.json").code == 3
    assert Path("bad.json").read_text() == '{\n"a" 1}'
