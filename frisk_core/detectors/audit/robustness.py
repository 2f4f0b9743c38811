"""D12."""

from collections.abc import Sequence

from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.model import Inventory, Observation, Rule, Seen

KINDS = (Seen.FUZZ,)
RULES: tuple[Rule, ...] = ()


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    raise NotImplementedError
