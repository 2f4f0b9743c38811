"""A built playground, served on loopback under a sub-path, and a real Chromium."""

import os

import pytest

from playground import build, chromium, serve


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "frisk"
    # `make test-playground` sets this, to test the build that is published.
    build.build(folder, os.environ.get("PRECOMPILE_WITH") or None)
    return folder


@pytest.fixture(scope="session")
def site_url(site):
    """The page's address, ending with a slash."""
    with serve.serving(site.parent) as url:
        yield f"{url}{site.name}/"


@pytest.fixture(scope="session")
def browser():
    with chromium.launched() as running:
        yield running
