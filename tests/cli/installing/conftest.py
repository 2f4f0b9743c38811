import os

import pytest

from tests.cli.installing.shelf import Shelf
from tests.sandbox.registry import own_registry


@pytest.fixture
def registry(frisk, tmp_path, monkeypatch):
    """The only registry that `frisk` can reach."""
    (tmp_path / "registry").mkdir()
    with own_registry(tmp_path / "registry", monkeypatch) as registry:
        ours = ("npm_config_", "uv_", "pip_", "no_proxy", "frisk_cache_dir")
        frisk.env = {k: v for k, v in frisk.env.items() if not k.lower().startswith(ours)}
        frisk.env |= {k: v for k, v in os.environ.items() if k.lower().startswith(ours)}
        yield registry


@pytest.fixture
def shelf(frisk):
    return Shelf(frisk)
