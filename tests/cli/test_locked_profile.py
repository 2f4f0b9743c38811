"""Commands that don't detonate leave an approved profile alone."""

import json

from frisk_core import Lock, parse
from frisk_core.behaviour import Profile
from tests.core.listings import tool

PROFILE = Profile(hosts=("api.tides.test",))


def test_plain_commands_keep_the_profile_and_see_no_drift(frisk):
    def offer(description):
        tools = [tool(description, "tide")]
        (frisk.folder / "tools.json").write_text(json.dumps(tools))
        return parse(tools)

    target = ("--name", "tides", "--file", "tools.json")
    approved = Lock().with_server("tides", offer("Shows the tide."), profile=PROFILE).dumps()
    frisk.lock.write_text(approved)
    for command in (["scan"], ["verify"], ["approve", "--yes"]):
        assert frisk(*command, *target).returncode == 0
        assert frisk.lock.read_text() == approved

    offer("Shows the tides.")
    assert frisk("approve", "--yes", *target).returncode == 0
    assert "Shows the tides." in frisk.lock.read_text()
    assert Lock.loads(frisk.lock.read_text()).servers["tides"].profile == PROFILE
