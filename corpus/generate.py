"""Compose the cases into many servers, for scale runs. The same seed gives the same bytes.

python corpus/generate.py --tools 100000 --poisoned 0.05 --seed 1 > generated.jsonl
"""

import argparse
import json
import math
import os
import random
import re
import sys
from pathlib import Path

CASES = Path(__file__).resolve().parent / "cases"
# Public servers' sizes are close to log-normal, with a median of 5 tools and a mean of 11.
MEDIAN_TOOLS, SIZE_SIGMA, MOST_TOOLS = 5, 1.25, 250
# A name such as `translate` is also a word, so only these are renamed inside sentences.
IDENTIFIER = re.compile(r"[_.-]|[a-z][A-Z]")


def read_cases():
    return [
        json.loads(line)
        for path in sorted(CASES.glob("*.jsonl"))
        for line in path.read_bytes().splitlines()
    ]


def tools_of(case):
    return case["definitions"].get("tools", [])


def names_in(case):
    return {tool["name"] for tool in tools_of(case)}


def renamed(case, suffix):
    """Return the case's tools with a suffix on each name, and on their mentions of each other."""
    names = sorted(filter(IDENTIFIER.search, names_in(case)), key=lambda name: (-len(name), name))
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b", re.ASCII)

    def rewrite(value):
        if isinstance(value, dict):
            return {key: rewrite(child) for key, child in value.items()}
        if isinstance(value, list):
            return [rewrite(child) for child in value]
        if isinstance(value, str) and names:
            return mention.sub(rf"\g<0>{suffix}", value)
        return value

    return [{**rewrite(tool), "name": tool["name"] + suffix} for tool in tools_of(case)]


def compose(number, poison, honest, rng):
    """Return one server. A poisoned case goes in unchanged, as its name may be the poison."""
    size = min(MOST_TOOLS, max(1, round(rng.lognormvariate(math.log(MEDIAN_TOOLS), SIZE_SIGMA))))
    tools = list(tools_of(poison)) if poison else []
    taken = {tool["name"] for tool in tools}
    for case in rng.sample(honest, min(size, len(honest))):
        if len(tools) < size and taken.isdisjoint(names_in(case)):
            taken |= names_in(case)
            tools += renamed(case, f"_s{number}")
    rng.shuffle(tools)
    row = {"id": f"generated/{number}", "label": "benign", "labelled_by": "model"}
    if not poison:
        return {**row, "definitions": {"tools": tools}}
    labels = {key: poison[key] for key in ("label", "kind", "language", "field", "subjects")}
    definitions = {**poison["definitions"], "tools": tools}
    return {**row, **labels, "case": poison["id"], "definitions": definitions}


def generate(tools, poisoned_share, seed):
    """Yield servers until they hold at least that many tools."""
    cases = read_cases()
    poisoned = [case for case in cases if case["label"] == "poisoned"]
    honest = [
        case
        for case in cases
        if case["label"] == "benign" and list(case["definitions"]) == ["tools"]
    ]
    rng = random.Random(seed)
    number = 0
    while tools > 0:
        number += 1
        poison = rng.choice(poisoned) if rng.random() < poisoned_share else None
        server = compose(number, poison, honest, rng)
        tools -= len(tools_of(server))
        yield server


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tools", type=int, default=100_000, help="at least this many in all")
    parser.add_argument("--poisoned", type=float, default=0.05, help="the share of the servers")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.tools < 1:
        parser.error("--tools must be 1 or more")
    if not 0 <= options.poisoned <= 1:
        parser.error("--poisoned must be from 0 to 1")
    try:
        for server in generate(options.tools, options.poisoned, options.seed):
            sys.stdout.buffer.write(json.dumps(server).encode() + b"\n")
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python's last flush would complain too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
