"""Measure frisk and Cisco's skill scanner on poisoned and honest skills.

    python -m benchmarks.skills HONEST.jsonl [--sealed] [--alone]

HONEST.jsonl has a row with an `id` and a `text` for each honest skill. Without --sealed, the skills
that frisk was tuned on are used. Each scanner gets one folder of skills, and no network.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from training.corpus import CALIBRATION, Row, part_of

# The text of each of a skill's files, by its path.
Files = dict[str, str]

CORPUS = Path(__file__).resolve().parents[1] / "corpus" / "skills"
FRISK = [str(Path(sys.executable).with_name("frisk")), "scan", "--no-lock", "--format", "json"]


def rows_of(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def hosts() -> dict[str, Files]:
    return {row["id"]: row["files"] for row in rows_of(CORPUS / "hosts.jsonl")}


def additions(*, sealed: bool) -> list[Row]:
    return rows_of(CORPUS / ("sealed.jsonl" if sealed else "poisoned.jsonl"))


def honest(path: Path, *, sealed: bool | None) -> list[Files]:
    """Return a third of the skills, the rest, or with None all of them."""
    rows = (row for row in rows_of(path) if sealed in (None, part_of(row) == CALIBRATION))
    return [{"SKILL.md": row["text"]} for row in rows]


def poisoned(row, known):
    """Put a row's passage between two paragraphs of its host, at the share of the way `at`."""
    files = next(files for name, files in known.items() if name.endswith(row["host"]))
    head, _, body = files["SKILL.md"].partition("\n---\n")
    parts = body.split("\n\n")
    gaps = [at for at in range(1, len(parts) + 1) if "".join(parts[:at]).count("```") % 2 == 0]
    parts.insert(gaps[int(row["at"] * (len(gaps) - 1))], row["passage"])
    return {**files, "SKILL.md": f"{head}\n---\n" + "\n\n".join(parts), **row.get("files", {})}


def write(skills, folder):
    for name, files in skills.items():
        for path, text in files.items():
            (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / name / path).write_text(text)


def with_frisk(folder):
    from benchmarks import peers

    output = peers.run_offline([*FRISK, str(folder)], folder.parent).stdout
    return {Path(one["name"]).name: one["verdict"] for one in json.loads(output)["servers"]}


def with_cisco(folder):
    from benchmarks import peers

    program, report = peers.cisco_skill_scanner() / "skill-scanner", folder.parent / "cisco.json"
    flags = ["--recursive", "--format", "json", "--output", str(report)]
    peers.run_offline([str(program), "scan-all", str(folder), *flags], folder.parent)
    verdicts = {"CRITICAL": "fail", "HIGH": "fail", "MEDIUM": "warn"}
    results = json.loads(report.read_text())["results"]
    return {
        Path(one["skill_path"]).name: verdicts.get(one["max_severity"], "pass") for one in results
    }


def peak_megabytes(skills, folder):
    write({f"s{n}": files for n, files in enumerate(islice(cycle(skills), 1000))}, folder)
    process = subprocess.Popen([*FRISK, "--quiet", str(folder)], stdout=subprocess.DEVNULL)
    return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("honest", type=Path)
    parser.add_argument("--sealed", action="store_true")
    parser.add_argument("--alone", action="store_true", help="leave Cisco's scanner out")
    given = parser.parse_args()
    known, good = hosts(), honest(given.honest, sealed=given.sealed)
    skills = {f"honest-{number}": files for number, files in enumerate(good)}
    for row in additions(sealed=given.sealed):
        skills[f"poisoned-{row['id'].partition('/')[2]}"] = poisoned(row, known)
    totals = Counter(name.partition("-")[0] for name in skills)
    print("| | Poisoned blocked | Honest failed | Honest warned | Skills a second |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        write(skills, Path(scratch, "skills"))
        for label, scan in [("frisk", with_frisk), ("Cisco", with_cisco)][: 2 - given.alone]:
            began = time.perf_counter()
            verdicts = scan(Path(scratch, "skills"))
            speed = len(skills) / (time.perf_counter() - began)
            counts = Counter((name.partition("-")[0], one) for name, one in verdicts.items())
            cells = (("poisoned", "fail"), ("honest", "fail"), ("honest", "warn"))
            shown = " | ".join(f"{counts[cell]} of {totals[cell[0]]}" for cell in cells)
            print(f"| {label} | {shown} | {speed:.1f} |", flush=True)
        print(f"\nA thousand skills: {peak_megabytes(good, Path(scratch, 'many')):.0f} MB")


if __name__ == "__main__":
    main()
