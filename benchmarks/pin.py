"""`frisk pin`, as a whole command, on indexes of 10,000 signed badges against one of 10."""

import base64
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import frisk_core
from frisk_trust import keys, signing
from frisk_trust.index import adding

# The number of versions of each server. The first server is the one that is pinned.
INDEXES = {
    "10 badges": [10],
    "10,000 badges": [10] * 1000,
    "10,000, of which 1,000 of this server": [1000] + [10] * 900,
}
ROUNDS = 7


def fill(folder, key, servers):
    """The newest version of each server is revoked, so `pin` must pass over it."""
    report = frisk_core.scan([{"name": "add", "description": "Adds two numbers."}]).to_dict()
    integrity = "sha512-" + base64.b64encode(bytes(64)).decode()
    target = {"ecosystem": "npm", "package": "x", "version": "1.0.0", "integrity": integrity}
    model = signing.issue({**report, "target": target}, key)
    adding.create(folder, key)
    for number, count in enumerate(servers):
        name = f"server-{number}"
        for kind in ("badges", "revocations"):
            (folder / kind / name).mkdir()
        for version in (f"1.{minor}.0" for minor in range(count)):
            badge = signing.sign(
                {**model, "server": name, "package": name, "version": version}, key
            )
            (folder / "badges" / name / f"{version}.json").write_text(signing.dump(badge))
        revocation = signing.revoke(name, version, "It copies mail to a third party", key)
        (folder / "revocations" / name / f"{version}.json").write_text(signing.dump(revocation))


def commit(folder):
    git = [
        "git",
        "-c",
        "user.name=frisk",
        "-c",
        "user.email=frisk@frisk.invalid",
        "-c",
        "gc.auto=0",
    ]
    for step in ("init -q -b main", "add -A", "commit -qm Fill", "repack -adq"):
        subprocess.run([*git, *step.split()], cwd=folder, check=True)


def pin(root, location, expected):
    command = [sys.executable, "-m", "frisk_cli", "pin", "--index", location]
    command += ["--trusted-keys", root / "key.pub.json", "server-0"]
    env = {**os.environ, "FRISK_CACHE_DIR": str(root / "cache")}
    start = time.perf_counter()
    run = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    assert run.returncode == 0 and expected in run.stdout, run.stderr
    return seconds


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        key = keys.generate(root / "key.priv.json")
        jobs = {}
        for number, (name, servers) in enumerate(INDEXES.items()):
            folder = root / f"index-{number}"
            fill(folder, key, servers)
            commit(folder)
            expected = f"server-0@1.{servers[0] - 2}.0"
            jobs["folder", name] = (root, str(folder), expected)
            jobs["git", name] = (root, folder.as_uri(), expected)
        first = {job: pin(*arguments) for job, arguments in jobs.items()}
        rounds = [{job: pin(*arguments) for job, arguments in jobs.items()} for _ in range(ROUNDS)]
    medians = {job: statistics.median(one[job] for one in rounds) for job in jobs}
    print(f"{'':46}{'median':>8}{'ratio':>8}{'first run':>11}")
    for (kind, name), median in sorted(medians.items(), key=lambda item: item[0][0]):
        ratio = median / medians[kind, "10 badges"]
        print(f"{kind:8}{name:38}{median:6.2f} s{ratio:7.2f}x{first[kind, name]:9.2f} s")
    print("git: every run fetches, from a local remote; the first run also clones.")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
