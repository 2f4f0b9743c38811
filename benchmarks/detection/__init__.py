"""Accuracy and speed of frisk's detectors, beside other deterministic scanners."""
