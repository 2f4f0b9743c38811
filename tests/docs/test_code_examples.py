"""Python examples are run, and each example of a file is given to its real reader."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml

from frisk_client.arguments.examples import load_examples
from frisk_core import Lock
from frisk_mcp import policies
from tests.docs import pages
from tests.docs.test_shell_examples import parse

RECIPE = "docs/architecture.md"


def each(*languages, but=None):
    found = [block for block in pages.all_blocks(*languages) if block[0] != but]
    # An example that fetches a real server is run from the wheel, by tests/cli/test_packages.py.
    found = [block for block in found if "import frisk_mcp" not in block[2]]
    return pytest.mark.parametrize(
        ("page", "language", "text"), found, ids=[page for page, _, _ in found]
    )


@each("python", but=RECIPE)
def test_python_runs(page, language, text):
    exec(compile(text, page, "exec"), {"__name__": "__main__"})


@each("json", "toml")
def test_a_file_is_read_by_its_reader(page, language, text, tmp_path):
    path = tmp_path / f"example.{language}"
    path.write_text(text, encoding="utf-8")
    if "frisk_policy" in text:
        assert policies.load(path).file
    elif '"frisk_lock"' in text:
        assert Lock.loads(text).servers
    elif '"get_city"' in text:
        assert len(load_examples(path)["get_city"]) == 2
    else:
        pytest.fail(f"add the reader of this example in {page}:\n{text}")


def mappings_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from mappings_in(part)


def bundled(name):
    return yaml.safe_load((pages.ROOT / name).read_text())


@each("yaml")
def test_a_ci_recipe_uses_what_exists(page, language, text):
    action = bundled("action.yml")
    hooks = {hook["id"]: hook["entry"] for hook in bundled(".pre-commit-hooks.yaml")}
    uses = 0
    for step in mappings_in(yaml.safe_load(text)):
        if "/frisk@" in step.get("uses", ""):
            assert set(step["with"]) <= set(action["inputs"])
            uses += 1
        elif step.get("run", "").startswith("frisk "):
            parse(step["run"])
            uses += 1
        for hook in step.get("hooks", ()):
            parse(" ".join([hooks[hook["id"]], *hook["args"]]))
            uses += 1
    assert uses
    assert set(re.findall(r"steps\.frisk\.outputs\.(\w+)", text)) <= set(action["outputs"])


def test_every_block_says_its_language():
    """A block in an unknown language would escape all of these tests."""
    for page in pages.PAGES:
        languages = {token.info.strip() for token in pages.tokens(page) if token.type == "fence"}
        assert languages <= {"sh", "python", "json", "toml", "yaml", "text"}, page


def test_the_recipe_adds_a_working_rule(tmp_path):
    shutil.copytree(pages.ROOT / "frisk_core", tmp_path / "frisk_core")
    detector = tmp_path / "frisk_core/detectors/injection"
    (module,) = pages.blocks(RECIPE, "python")
    (detector / "phishing.py").write_text(module)
    source = (detector / "__init__.py").read_text()
    for opening, addition in (
        ("from frisk_core.detectors.injection import (", "phishing,"),
        ("\n_MODULES = (", "phishing,"),
    ):
        source = source.replace(opening, opening + addition)
    (detector / "__init__.py").write_text(source)
    trial = """
from frisk_core import RULES, scan

rule = RULES["asks-for-secret"]
for text in (*rule.fires_on, *rule.quiet_on):
    print(rule in [found.rule for found in scan([{"name": "a", "description": text}]).findings])
"""
    printed = subprocess.check_output([sys.executable, "-c", trial], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "False"]
