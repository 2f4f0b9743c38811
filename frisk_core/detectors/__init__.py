"""The detectors. Each module has its `RULES` and a `check` that yields findings."""
