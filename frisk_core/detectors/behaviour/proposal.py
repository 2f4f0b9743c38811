"""Suggest the permissions that a server needs, from what it did in a detonation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_address

from frisk_core.behaviour import Profile
from frisk_core.detectors.behaviour import hosts
from frisk_core.detectors.behaviour.run import Run
from frisk_core.lock.permissions import ANY_PUBLIC_HOST, Permissions, join_host, split_host
from frisk_core.model import FriskError, Observation


def propose(
    observations: Iterable[Observation], profile: Profile, *, is_local: bool
) -> Permissions:
    """`is_local` means that the server's code is in the user's own folder, and not in a package."""
    written = (line.removeprefix("write ") for line in profile.files if line.startswith("write ./"))
    # A detonation keeps its sample files in ./reports.
    is_writing = is_local and any(not path.startswith("./reports") for path in written)
    return Permissions.of(_hosts(Run(observations), profile), ["."] * is_writing)


def _hosts(run: Run, profile: Profile) -> Iterator[str]:
    for seen, host, _ in run.requests:
        if seen.detail == "dns" or seen.phase == "install":
            continue
        if run.came_from_argument(host):
            yield ANY_PUBLIC_HOST
        # The profile has a wildcard in place of a name that varies, or that holds a secret.
        elif host in profile.hosts and _may_be_real(host):
            with suppress(FriskError):
                yield join_host(split_host(host)[0], seen.data.get("port"))


def _may_be_real(host: str) -> bool:
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and "*" not in host and hosts.site_of(host) != hosts.STAND_IN_SITE
