"""Many workflows are tested through the command as well, so they share its fixtures."""

from tests.cli.conftest import frisk, listings, run  # noqa: F401
