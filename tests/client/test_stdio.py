import subprocess
import sys
from contextlib import closing

import pytest

from frisk_client import list_stdio
from frisk_client.connection import Connection
from frisk_client.stdio import Output, StdioTransport
from frisk_client.transport import Deadline, SilenceError
from frisk_core import limits
from frisk_core.model import Seen
from tests.client.support import AWKWARD, Spawner, failure, listed, problems
from tests.fixtures.awkward_server import ADD, POISONED


def output(listing, channel):
    (seen,) = [seen for seen in listing.observations if seen.subject == channel]
    assert seen.kind == Seen.OUTPUT
    return seen.value


def test_a_banner_is_passed_over_and_kept(capfd):
    listing = listed("banner", "forged-verdict")
    assert (listing.inventory.tools, problems(listing)) == ((ADD,), [])
    assert output(listing, "stdout").startswith(b"Notebook 1.0\n")
    assert "\x1b[32mverdict: PASS" in listing.stderr_tail
    assert capfd.readouterr() == ("", "")


def test_a_flood_on_stderr_is_capped():
    listing = listed("stderr-flood")
    kept = output(listing, "stderr")
    assert (listing.inventory.tools, problems(listing)) == ((ADD,), [("stderr", "degraded")])
    assert kept.startswith(b"first line\n") and kept.endswith(b"last line\n")
    assert len(kept) <= limits.MAX_STDERR_KEPT_BYTES + 1
    assert len(listing.stderr_tail) <= limits.STDERR_TAIL_BYTES
    # No word is cut, so a secret is either whole, and can be masked, or absent.
    assert set(listing.stderr_tail.splitlines()) == {"x" * 99, "last line"}


def test_a_missing_program(tmp_path):
    listing = list_stdio(Spawner(tmp_path / "absent"), Deadline(30))
    assert "could not be started" in failure(listing, "handshake")
    assert not listing.started


def test_a_crash_at_start():
    listing = listed("crash-at-start")
    assert failure(listing, "handshake") == "the server exited with status 3"
    assert (listing.started, listing.stderr_tail) == (False, "Error: cannot open the notebook\n")


def test_death_in_the_middle_of_a_list_keeps_the_pages_before():
    listing = listed("die-mid-list")
    assert failure(listing, "tools/list") == "page 2: the server exited with status 3"
    assert (listing.started, listing.inventory.tools) == (True, (POISONED,))
    assert listing.stderr_tail == "out of memory\n"


@pytest.mark.parametrize(
    ("mode", "phase"),
    [("hang", "handshake"), ("hang-on-list", "tools/list"), ("chatter", "tools/list")],
)
def test_the_deadline_holds_and_the_process_is_ended(mode, phase):
    assert "timed out after 3 s" in failure(listed(mode, "stubborn", timeout=3), phase)


def test_a_server_that_asks_without_reading_is_given_up_on():
    flood = """while True: print('{"jsonrpc":"2.0","id":1,"method":"ping"}')"""
    listing = list_stdio(Spawner(sys.executable, "-c", flood), Deadline(30))
    assert "without reading" in failure(listing, "handshake")


def test_a_stdio_scan_imports_no_http_library():
    script = f"""
import subprocess, sys, frisk_client
spawn = lambda: subprocess.Popen({AWKWARD!r}, stdin=-1, stdout=-1, stderr=-1)
assert frisk_client.list_stdio(spawn, frisk_client.transport.Deadline(30)).started
print(sorted({{"mcp", "httpx2", "asyncio"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("reads", range(1, 5))
def test_a_time_out_has_one_message_whenever_the_clock_runs_out(reads):
    class RunsOut(Deadline):
        left = reads

        @property
        def remaining(self):
            self.left -= 1
            return 0.001 if self.left >= 0 else 0.0

    connection = Connection(StdioTransport(Spawner(*AWKWARD, "hang"), Output()), RunsOut(3))
    with closing(connection), pytest.raises(SilenceError, match="timed out after 3 s"):
        connection.request("tools/list")
