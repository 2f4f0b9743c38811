"""`history` and `diff` on a million stored observations, against start-up in the same run."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from frisk_core.lock import Lock
from frisk_core.model import Inventory, Target
from frisk_mcp import history
from frisk_mcp.history import recording
from frisk_mcp.server_evidence import ServerEvidence

OBSERVATIONS = 1_000_000
SERVERS, TOOLS = 10, 20
ROUNDS = 7


def poll(db, server, word):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    tools = tuple(
        {
            "name": f"count_{n}",
            "description": f"Counts the {word} of a text.",
            "inputSchema": schema,
        }
        for n in range(TOOLS)
    )
    found = ServerEvidence(Target(url=f"https://{server}.test"), server, Inventory(tools=tools))
    recording.record(db, found, Lock(), history.now(), alert_on=frozenset(), queue=False)


def fill(path):
    """Record real polls, and copy their rows: the worst case, where every poll differs."""
    with history.opened(path, create=True) as db:
        for word in ("words", "lines"):
            for number in range(SERVERS):
                poll(db, f"server{number}", word)
        db.execute("PRAGMA cache_size = -200000")
        while (
            count := db.execute("SELECT count(*) FROM observations").fetchone()[0]
        ) < OBSERVATIONS:
            db.execute(
                "INSERT INTO observations SELECT NULL, server, item, sha256, class, first_seen,"
                " last_seen, polls, 0, definition, changes FROM observations LIMIT ?",
                (OBSERVATIONS - count,),
            )
    return count


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, lock = Path(folder, "history.db"), Path(folder, "other.lock")
        print(f"{fill(path):,} observations, {path.stat().st_size >> 20} MiB")
        with history.opened(path) as db:
            first = json.loads(db.execute("SELECT first FROM servers").fetchone()[0])
        lock.write_text(json.dumps({**first, "servers": {"server0": first["servers"]["server"]}}))
        jobs = {"--version": 0, "history server0": 0, "history server0 count_7": 0}
        jobs |= {"diff server0": 2, "diff server0 count_7": 2, "diff server0 --lock other.lock": 2}
        times = {job: [] for job in jobs}
        for _ in range(ROUNDS):
            for job, code in jobs.items():
                command = [sys.executable, "-m", "frisk_cli", *job.split()]
                command += [] if job == "--version" else ["--db", path]
                start = time.perf_counter()
                run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
                times[job].append(time.perf_counter() - start)
                assert run.returncode == code, run.stderr
    start_up = statistics.median(times["--version"])
    for job, values in times.items():
        median = statistics.median(values)
        print(f"{job:32}{median:6.2f} s{median - start_up:+7.2f} s{median / start_up:6.1f}x")


if __name__ == "__main__":
    main()
