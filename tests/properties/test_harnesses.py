"""The fuzzers' harnesses still fit the code, and their seeds keep every invariant."""

from importlib import import_module

import pytest

from fuzz.harnesses import NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_harness_holds_on_its_seeds(name):
    harness = import_module(f"fuzz.harnesses.{name}")
    seeds = list(harness.seeds())
    assert len(seeds) >= 5
    for seed in (b"", *seeds):
        harness.check(seed)
    for traced in harness.TRACED:
        import_module(traced)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("configs", b'\0{"mcpServers": {"a": {"url": " "}}}'),
        ("listing", b'\1{"tools": [{"name": NaN, "description": "Adds."}]}'),
    ],
)
def test_what_a_fuzzer_once_found(name, data):
    import_module(f"fuzz.harnesses.{name}").check(data)
