"""The variables that a server is given, and the record of why."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.decoys.names import may_set, named_in_error
from frisk_sandbox.decoys.tokens import Token, token_for


class Variables:
    """Real values from the user, and decoys for whatever else the server needs."""

    def __init__(self, real: Mapping[str, str], wanted: Iterable[str], guessed: Iterable[str]):
        self._real = dict(real)
        # Every decoy ever handed over, withdrawn ones included: they can still leak.
        self._decoys: dict[str, Token] = {}
        wanted = [name for name in dict.fromkeys(wanted) if name not in real]
        self._refused = [name for name in wanted if not may_set(name)]
        self._wanted = self._add(filter(may_set, wanted))
        self._guessed = self._add(guessed)
        self._asked: list[str] = []
        self._withdrawn: list[str] = []

    def values(self) -> dict[str, str]:
        names = (*self._wanted, *self._guessed, *self._asked)
        return {name: self._decoys[name].value for name in names} | self._real

    def answer(self, error: str) -> list[str]:
        """Add what the error asks for; failing that, take back our guesses. Return what changed."""
        if added := self._add(named_in_error(error)):
            self._asked += added
            return added
        if self._guessed:
            # A server that checks an optional token at start-up can't do so offline.
            self._withdrawn, self._guessed = self._guessed, []
            return list(self._withdrawn)
        needed = [name for name in named_in_error(error) if name in self._withdrawn]
        self._withdrawn = [name for name in self._withdrawn if name not in needed]
        self._asked += needed
        return needed

    def observations(self) -> list[Observation]:
        secrets = {name: token.secret for name, token in self._decoys.items()} | self._real
        return [Observation(Seen.SECRET_GIVEN, n, value=v) for n, v in secrets.items() if v]

    def coverage(self) -> list[Coverage]:
        notes = (
            (list(self._real), Status.RAN, "the values given were passed in {}"),
            (self._wanted, Status.RAN, "decoys were supplied for {}"),
            (self._guessed, Status.RAN, "decoys were supplied for {}, named in the package"),
            (self._asked, Status.RAN, "decoys were supplied for {}, named in the server's error"),
            (
                self._withdrawn,
                Status.DEGRADED,
                "the server failed with decoys in {}, and was started again without them: "
                "it may list more with real values",
            ),
            (
                self._refused,
                Status.DEGRADED,
                "not set, as a made-up value would change how the server runs: {} (see --env)",
            ),
        )
        return [
            Coverage("environment", status, text.format(", ".join(names)))
            for names, status, text in notes
            if names
        ]

    def _add(self, names: Iterable[str]) -> list[str]:
        new = [name for name in names if name not in self._real and name not in self._decoys]
        self._decoys.update((name, token_for(name)) for name in new)
        return new
