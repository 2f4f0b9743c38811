import contextlib

import pytest

from tests.mcp.batch.support import Gate, http_server


@pytest.fixture(scope="module")
def honest_url():
    with http_server() as url:
        yield url


@pytest.fixture
def gate(honest_url):
    with contextlib.closing(Gate(honest_url)) as gate:
        yield gate


@pytest.fixture
def start(frisk):
    """Start `frisk batch list.txt`, and end it if the test doesn't."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, **options):
            process = stack.enter_context(frisk.start("batch", "list.txt", *arguments, **options))
            stack.callback(process.kill)
            return process

        yield start
