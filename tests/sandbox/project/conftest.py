import pytest

from tests.sandbox.registry import own_registry


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    with own_registry(tmp_path, monkeypatch) as registry:
        yield registry


@pytest.fixture
def marker(tmp_path):
    """A file that a package's code makes if it runs outside the sandbox."""
    path = tmp_path / "code-ran"
    yield path
    assert not path.exists()
