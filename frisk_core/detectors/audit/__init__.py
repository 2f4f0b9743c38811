"""D10 to D14: what the active checks and the source audit observed."""

from frisk_core.detectors.audit import advisories, conformance, http, robustness, source

PARTS = {"D10": http, "D11": conformance, "D12": robustness, "D13": source, "D14": advisories}
RULES = (*http.RULES, *conformance.RULES, *robustness.RULES, *source.RULES, *advisories.RULES)
