"""What is planted for the probes, in the real sandbox."""

from pathlib import Path

from frisk_sandbox.detonation import layout, open_detonation
from tests.sandbox.stage.staging import LINUX_ONLY, run

pytestmark = LINUX_ONLY

SERVER = "#!/usr/bin/env node\nprocess.stdout.write(process.cwd());\n"


def planted_beside(name, monkeypatch):
    """Start a package in a working folder of this name, and return where things were planted."""
    monkeypatch.setattr(layout, "project_folder", lambda: Path("/srv", name))
    with open_detonation(["npx", "notes"], for_probes=True) as stage:
        assert run(stage) == f"/srv/{name}"
        return stage.planted.outside, stage.planted.programs


def test_the_working_folders_random_name_does_not_change_where_things_are(registry, monkeypatch):
    registry.publish_npm("notes", "1.0.0", {"index.js": SERVER})
    assert len({planted_beside(name, monkeypatch) for name in layout._PROJECTS.split()}) == 1


def test_nothing_is_planted_over_a_folder_of_the_servers(registry, monkeypatch):
    registry.publish_npm("notes", "1.0.0", {"index.js": SERVER})
    assert "/srv/programs" not in planted_beside("programs", monkeypatch)
