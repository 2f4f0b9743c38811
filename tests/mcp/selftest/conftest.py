import os
from pathlib import Path

import pytest

from tests.cli.conftest import frisk  # noqa: F401


@pytest.fixture
def path_without(tmp_path):
    """Make an environment whose PATH has every program but one."""

    def make(missing):
        folder = tmp_path / "programs"
        folder.mkdir()
        for place in os.get_exec_path():
            for program in Path(place).absolute().glob("*"):
                if program.name != missing and not os.path.lexists(folder / program.name):
                    (folder / program.name).symlink_to(program)
        return {"PATH": str(folder)}

    return make
