"""Run the client scenarios of the official MCP conformance suite, with only loopback.

    python -m benchmarks.conformance

It needs Node.js 22, and fails unless every scenario that each revision requires passes.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import peers

SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
REVISIONS = ("2026-07-28", "2025-11-25")


def main():
    suite = peers.install_npm(SUITE) / ".bin/conformance"
    client = f"{sys.executable} {Path(__file__).with_name('client.py')}"
    codes = []
    for revision in REVISIONS:
        # The suite starts all of its scenarios at once, so each needs a long limit.
        flags = ["--requirements", revision, "--timeout", "300000", "--command", client]
        with tempfile.TemporaryDirectory() as home:
            run = peers.run_offline([suite, "client", *flags], home)
        _, found, summary = run.stdout.partition("=== SUITE SUMMARY ===")
        print(f"Revision {revision}{summary if found else run.stderr}")
        codes.append(run.returncode)
    return max(codes)


if __name__ == "__main__":
    sys.exit(main())
