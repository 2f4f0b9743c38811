"""D10 to D15: what the active checks and the source audit observed."""

from frisk_core.detectors.audit import advisories, conformance, flaws, http, robustness, source

PARTS = {
    "D10": http,
    "D11": conformance,
    "D12": robustness,
    "D13": source,
    "D14": advisories,
    "D15": flaws,
}
RULES = tuple(rule for part in PARTS.values() for rule in part.RULES)
