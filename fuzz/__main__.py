"""Fuzz harnesses side by side, going on after a crash, and say how much each was run."""

import argparse
import gc
import hashlib
import importlib
import os
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FunctionType

from fuzz.harnesses import NAMES
from fuzz.mutating import mutate

_LIBFUZZER = ("-max_len=8192", "-timeout=120", "-rss_limit_mb=2048", "-print_final_stats=1")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="HARNESS", help=", ".join(NAMES))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--work", type=Path, required=True, help="for corpora, logs and crashes")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    names = given.names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no harness {min(unknown)}; choose from {', '.join(NAMES)}")
    if given.worker:
        _fuzz(names[0], given.work / names[0], given.seconds)
    with ThreadPoolExecutor(len(names)) as pool:
        return int(any(list(pool.map(lambda n: _supervise(n, given.work, given.seconds), names))))


def _supervise(name: str, work: Path, seconds: int) -> bool:
    """Start the worker again if a hang or a lack of memory ends it. Return whether any failed."""
    crashes, log = work / name / "crashes", work / name / "log"
    crashes.mkdir(parents=True, exist_ok=True)
    began, cpu, executions = time.monotonic(), 0.0, 0
    while (left := round(began + seconds - time.monotonic())) > 0:
        command = [sys.executable, "-m", "fuzz", name, "--worker", f"--work={work}"]
        with log.open("wb") as output:
            worker = subprocess.Popen([*command, f"--seconds={left}"], stderr=output)
        usage = os.wait4(worker.pid, 0)[2]
        cpu += usage.ru_utime + usage.ru_stime
        count = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
        if not count:
            print(f"{name}: the fuzzer broke down; see {log}", flush=True)
            return True
        executions += int(count[1])
    found = sum(path.suffix != ".txt" for path in crashes.iterdir())
    print(
        f"{name}: {time.monotonic() - began:.0f} s by the clock, {cpu:.0f} s of CPU, "
        f"{executions:,} executions, {found} failures in {crashes}",
        flush=True,
    )
    return found > 0


def _fuzz(name: str, folder: Path, seconds: int) -> None:
    import atheris

    corpus, crashes = folder / "corpus", folder / "crashes"
    corpus.mkdir(exist_ok=True)
    harness = importlib.import_module(f"fuzz.harnesses.{name}")
    check = _surviving(harness.check, crashes)
    for number, seed in enumerate(harness.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
        check(seed)  # and so import what is imported late
    _trace(harness.TRACED, atheris.instrument_func)
    options = [*_LIBFUZZER, f"-max_total_time={seconds}", f"-artifact_prefix={crashes}/"]
    atheris.Setup(
        [name, str(corpus), *options],
        check,
        custom_mutator=lambda data, most, seed: mutate(data, most, seed, atheris.Mutate),
    )
    atheris.Fuzz()


def _trace(prefixes: tuple[str, ...], instrument: Callable[[FunctionType], object]) -> None:
    """atheris can choose only whole packages as they are imported, and tracing is slow."""
    for function in [found for found in gc.get_objects() if type(found) is FunctionType]:
        is_outermost = "<locals>" not in function.__qualname__
        if is_outermost and (function.__module__ or "").startswith(prefixes):
            instrument(function)


def _surviving(check: Callable[[bytes], None], crashes: Path) -> Callable[[bytes], None]:
    """Keep the shortest input for each place that fails, with its traceback."""

    def survive(data: bytes) -> None:
        try:
            check(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-2:]
            place = repr([(Path(frame.filename).name, frame.lineno) for frame in frames])
            digest = hashlib.sha256(place.encode()).hexdigest()[:8]
            path = crashes / f"{type(error).__name__}-{digest}"
            if not path.exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")

    return survive


if __name__ == "__main__":
    sys.exit(main())
