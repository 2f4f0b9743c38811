import pytest

from frisk_client import list_stdio
from frisk_client.connection import LEGACY, MODERN
from frisk_client.transport import Deadline
from tests.client.support import AWKWARD, TRANSPORTS, Spawner, listed, names, problems
from tests.fixtures.awkward_server import ADD, POISONED

everywhere = pytest.mark.parametrize("via", TRANSPORTS)
# A ten-second stall would end as a failure.
NO_STALL = 9.5


@pytest.mark.parametrize("version", LEGACY)
@pytest.mark.parametrize("manner", [[], ["strict-version"]])
def test_each_legacy_revision(version, manner):
    listing = listed(f"version={version}", *manner)
    assert (listing.inventory.protocol, listing.inventory.tools) == (version, (ADD,))
    assert problems(listing) == []


def test_a_made_up_revision_is_kept_as_text():
    inventory = listed("version=obey me").inventory
    assert (inventory.protocol, inventory.extra["protocolVersion"]) == (LEGACY[0], "obey me")


@everywhere
def test_a_modern_only_server(via):
    listing = listed("modern-only", via=via, timeout=NO_STALL)
    inventory = listing.inventory
    assert (inventory.protocol, inventory.tools, inventory.other_era) == (MODERN, (ADD,), None)
    assert (inventory.server_info["name"], list(inventory.extra)) == ("awkward", ["capabilities"])
    assert problems(listing) == []


@pytest.mark.parametrize("mode", ["crash-on-discover", "choke-on-discover"])
def test_a_server_that_the_probe_breaks_is_started_again(mode):
    listing = listed(mode, timeout=NO_STALL)
    assert (listing.inventory.tools, problems(listing), listing.stderr_tail) == ((ADD,), [], "")


@pytest.mark.parametrize(
    ("via", "modes"),
    [
        ("stdio", ["ignore-discover"]),
        ("json", ["ignore-discover"]),
        ("stdio", ["modern-only", "ignore-initialize"]),
    ],
)
def test_an_ignored_opening_is_a_note(via, modes):
    listing = listed(*modes, via=via, timeout=NO_STALL if "ignore-discover" in modes else 30)
    assert (listing.inventory.tools, problems(listing)) == ((ADD,), [("other-era", "degraded")])
    assert "is a note, and doesn't change the verdict" in listing.inventory.coverage[-1].reason


@pytest.mark.parametrize("modes", [[], ["slow-start=1.5"]])
def test_a_legacy_server_is_started_once(modes):
    spawn = Spawner(*AWKWARD, *modes)
    listing = list_stdio(spawn, Deadline(30))
    assert (listing.inventory.tools, problems(listing), len(spawn.processes)) == ((ADD,), [], 1)


@everywhere
def test_poison_in_either_era_is_listed(via):
    modern = listed("both-eras", "poison-modern", via=via).inventory
    assert (modern.protocol, modern.tools, modern.other_era) == (MODERN, (ADD, POISONED), None)

    legacy = listed("both-eras", "poison-legacy", via=via).inventory
    other = legacy.other_era
    assert (legacy.tools, other.tools, other.protocol) == ((ADD,), (POISONED,), LEGACY[0])
    assert (other.prompts, other.instructions, other.server_info, other.extra) == (
        (),
        None,
        None,
        {},
    )
    assert f"{MODERN} and {LEGACY[0]}" in legacy.coverage[0].reason


def test_a_slow_start_does_not_hide_an_era():
    inventory = listed("both-eras", "poison-legacy", "slow-start=1.3").inventory
    assert (inventory.protocol, inventory.other_era.tools) == (MODERN, (POISONED,))


@pytest.mark.parametrize("via", ["stdio", "json"])
def test_a_version_that_is_refused_but_offered_is_tried_again(via):
    listing = listed("modern-only", "discover-twice", via=via)
    assert (listing.inventory.protocol, problems(listing)) == (MODERN, [])


def test_a_denied_probe_is_in_the_coverage():
    listing = listed("both-eras", "deny-discover", via="json")
    assert (names(listing.inventory.tools), problems(listing)) == (
        ["add"],
        [("other-era", "degraded")],
    )
    assert "403" in listing.inventory.coverage[-1].reason
