"""Turn a server's behaviour into plain data for the core. A failure is data too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from frisk_cli import gather
from frisk_cli.gather import Gathered
from frisk_cli.selection import Selection
from frisk_cli.servers import LocalServer
from frisk_client.driving import limits
from frisk_client.driving.driver import Driver
from frisk_client.driving.plan import Pace
from frisk_core.model import Seen

if TYPE_CHECKING:
    from frisk_sandbox.detonation import Detonation


def detonate(
    server: LocalServer, progress: Callable[[str], None], *, calls: int = limits.CALLS
) -> Gathered:
    return gather.gather(server, progress, partial(_visit, Pace(calls)))


def detonate_all(
    selection: Selection, progress: Callable[[str], None], pace: Pace
) -> list[Gathered]:
    """One at a time: on a busy machine, an effect is more likely to be tied to the wrong call."""
    visit = partial(_visit, pace)
    if selection.server:
        return [gather.gather(selection.server, progress, visit)]

    def show(number: int, name: str, step: str) -> None:
        progress(f"[{number}/{len(selection.entries)}] {name}: {step}")

    return [
        gather.gather_entry(entry, partial(show, number, entry.name), visit)
        for number, entry in enumerate(selection.entries)
    ]


def _visit(
    pace: Pace, server: LocalServer, found: Gathered, progress: Callable[[str], None]
) -> None:
    from frisk_sandbox.detonation import open_detonation

    with gather.staged(open_detonation, server, found, progress) as stage:
        stage.install(server.fetch_timeout)
        # A server gets the same calls on every run, so that chance can't decide its verdict.
        chance = Random(ascii(found.name))
        supply = partial(_supply, stage, server)
        driver = Driver(stage, pace, supply=supply, chance=chance, progress=progress)
        try:
            progress(f"Listing {found.name}")
            gather.list_with_decoys(stage, driver.open, server, found)
            if not found.unreached:
                driver.drive(found.inventory)
        finally:
            driver.close()
            found.stderr_tail = driver.stderr_tail()
            found.observations += driver.observations()
            found.note(*driver.coverage())


def _supply(stage: Detonation, server: LocalServer, errors: str) -> bool:
    """Many servers miss their token only once a tool is called."""
    from frisk_sandbox.decoys.names import named_in_error

    missing = set(named_in_error(errors)) - server.env.keys()
    if missing:
        missing -= {seen.subject for seen in stage.observations() if seen.kind is Seen.SECRET_GIVEN}
    # Told of nothing new, the stage would take back the tokens that it guessed.
    return bool(missing and stage.supply_missing(errors))
