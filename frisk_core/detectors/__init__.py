"""The detectors. Each has its `RULES`, and most have a `check` that produces findings."""
