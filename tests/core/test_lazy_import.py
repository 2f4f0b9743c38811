"""The public names load on first use, in whatever order they are reached."""

import subprocess
import sys

import pytest

import frisk_core


def printed_by(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def test_importing_the_package_loads_no_detector():
    assert "detectors" not in printed_by("import sys, frisk_core; print(*sys.modules)")


def test_render_stays_a_function_when_its_submodule_is_imported_first():
    code = "import frisk_core.render.human, frisk_core; print(callable(frisk_core.render))"
    assert printed_by(code) == "True"


def test_every_public_name_is_there_and_no_other():
    assert all(hasattr(frisk_core, name) for name in frisk_core.__all__)
    assert set(frisk_core.__all__) <= set(dir(frisk_core))
    with pytest.raises(AttributeError, match="no attribute 'scna'"):
        _ = frisk_core.scna
