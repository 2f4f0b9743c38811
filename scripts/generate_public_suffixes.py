"""Write frisk_core/detectors/behaviour/public_suffixes.txt from the Public Suffix List.

The list comes with the `publicsuffixlist` package. Upgrade that, and run this, to renew the table.
"""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

OUTPUT = Path(__file__).resolve().parents[1] / "frisk_core/detectors/behaviour/public_suffixes.txt"
HEADER = """\
// Made by scripts/generate_public_suffixes.py from the Public Suffix List, publicsuffix.org.
// The list is subject to the Mozilla Public License 2.0, mozilla.org/MPL/2.0.
"""


def as_sent(rule: str) -> str:
    """Spell a rule as it appears in a DNS query."""
    labels = rule.split(".")
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels
    )


def main() -> None:
    lines = files("publicsuffixlist").joinpath("public_suffix_list.dat").read_text("utf-8")
    version = next(line for line in lines.splitlines() if line.startswith("// VERSION"))
    # A rule of one label says nothing: every top-level domain is a suffix.
    rules = {as_sent(line) for line in lines.splitlines() if "." in line and line[:2] != "//"}
    OUTPUT.write_text(HEADER + "\n".join([version, *sorted(rules)]) + "\n", "ascii")


if __name__ == "__main__":
    main()
