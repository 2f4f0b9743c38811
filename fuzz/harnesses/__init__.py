"""Each harness has `seeds()`, `check(data)`, and in `TRACED` the modules that guide the fuzzer."""

NAMES = ("listing", "text", "canary", "stored", "configs", "observed", "source")
