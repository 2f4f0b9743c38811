"""Plans for a machine without overlays, or for an image."""

import os
import socket
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from frisk_sandbox.backends.base import with_copies
from frisk_sandbox.backends.container_plan import Contents, fit
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError

IMAGE = Contents("small", ("/usr/bin",), {"python3": "/usr/bin/python3"})


@pytest.fixture
def plan(tmp_path):
    work, store = tmp_path / "work", tmp_path / "store"
    (work / "conf").mkdir(parents=True)
    store.mkdir()
    (work / "notes").write_text("kept")
    (secret := work / "conf/.env").write_text("secret")
    mounts = (Mount(work, work, Mode.THROWAWAY), Mount(secret, secret, Mode.MASKED))
    return LaunchPlan((str(tmp_path / "bin/python3.9"),), {}, work, mounts, store=store)


def test_a_folder_is_copied_once_without_its_sockets_or_secrets(plan, monkeypatch):
    monkeypatch.chdir(plan.cwd)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    Path("locked").touch(0)
    with ExitStack() as cleanup:
        copy = with_copies(plan, cleanup).mounts[0].source
        assert [(copy / name).read_text() for name in ("notes", "conf/.env")] == ["kept", ""]
        (copy / "notes").write_text("changed")
    with ExitStack() as cleanup:
        assert (with_copies(plan, cleanup).mounts[0].source / "notes").read_text() == "changed"
    assert Path("notes").read_text() == "kept"


def test_a_copy_with_a_link_at_a_mount_point_is_not_used_again(plan):
    with ExitStack() as cleanup:
        copy = with_copies(plan, cleanup).mounts[0].source
        (copy / "conf").rename(copy / "moved")
        (copy / "conf").symlink_to("moved")
        assert not (with_copies(plan, cleanup).mounts[0].source / "conf").is_symlink()


def test_only_a_package_needs_its_own_version_of_python(plan):
    assert fit(plan, IMAGE).argv == ("/usr/bin/python3",)
    package = Mount(plan.cwd, Path("/cache/a"), Mode.WRITABLE, is_package=True)
    with pytest.raises(SandboxError, match=r"has no python3\.9"):
        fit(replace(plan, mounts=(package,)), IMAGE)


def test_a_path_entry_that_cannot_be_read_is_kept(plan, tmp_path):
    (tmp_path / "locked").mkdir(0)
    # The long name fails even for root.
    entries = [str(tmp_path / "locked/bin"), "/" + "n" * 300]
    fitted = fit(replace(plan, env={"PATH": os.pathsep.join(entries)}), IMAGE)
    assert fitted.env["PATH"].split(os.pathsep) == [*entries, "/usr/bin"]
