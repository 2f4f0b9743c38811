"""Shared set-up for the whole suite."""

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

WIDEST_FIRST = ("session", "package", "module")


def shared_set_up(item):
    """The module that defines the most widely shared of our fixtures that a test uses."""
    used = [stack[-1] for stack in item._fixtureinfo.name2fixturedefs.values()]
    for scope in WIDEST_FIRST:
        for fixture in used:
            if fixture.scope == scope and fixture.func.__module__.startswith("tests."):
                return fixture.func.__module__
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a set-up on one xdist worker, or each worker would make it again.

    Under `--dist loadgroup`, groups start before single tests, which then fill the gaps.
    """
    for item in items:
        if (group := shared_set_up(item)) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(group))
