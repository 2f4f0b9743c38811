import pytest

from tests.sandbox.registry import own_registry


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    with own_registry(tmp_path, monkeypatch) as registry:
        monkeypatch.setenv("FRISK_CACHE_DIR", str(tmp_path / "frisk"))
        yield registry


@pytest.fixture
def project(tmp_path):
    """The working folder."""
    return tmp_path / "project"
