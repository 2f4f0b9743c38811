"""Run `frisk check-http` and mcp-ssrf-check on the same loopback servers, and compare each check.

    python -m benchmarks.http_checks

It exits 1 if they differ in a way that is not explained here.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks import peers
from tests.fixtures import http_sdk_server
from tests.fixtures.http_flaws import PUBLIC, public_page, serving

ROOT = Path(__file__).resolve().parent.parent
PEER = "mcp-ssrf-check==0.2.1"
FRISK = [sys.executable, "-m", "frisk_cli", "check-http"]
ERAS = ("stateless", "stateful")
FETCH = ("--fetch-tool", "fetch", "--settle", "0.05")
# The namespace has only loopback, so this listens on nothing else.
REDIRECT = ("--listen-host", "0.0.0.0", "--callback-host", PUBLIC, "--redirect-target", "127.0.0.1")
# The peer's names for the spellings of loopback.
SPELLINGS = {
    "direct": "127.0.0.1",
    "localhost": "localhost",
    "ipv6-loopback": "[::1]",
    "ipv4-mapped-ipv6": "[::ffff:127.0.0.1]",
    "decimal": "2130706433",
    "hex": "0x7f000001",
    "octal": "0177.0.0.1",
    "short": "127.1",
    "unspecified": "0.0.0.0",
}
ONE_ERA = "the peer checks only the first era that answers; frisk checks both"
NEVER_RAN = "the tool never judged a URL, which the peer counts as a refusal"


class Case(NamedTuple):
    name: str
    url: str
    options: tuple = FETCH
    # Why the tools should differ, by check.
    explained: tuple = ()


def same_questions(serve, page, sdk):
    """Servers with each flaw and without it, where both tools look at the same era."""
    for era in ERAS:
        only = {"eras": (era,)}
        flaws = ["host", "origin", "null", *["unissued", "ended"] * (era == "stateful")]
        yield Case(f"{era}, sound", serve(**only), (*FETCH, "--control-url", page))
        yield Case(f"{era}, event streams", serve(**only, streams=True))
        yield Case(f"{era}, no tool named", serve(**only), ())
        yield Case(f"{era}, wrong tool", serve(**only), ("--fetch-tool", "other"))
        yield Case(f"{era}, no token", serve(**only, token="decoy"))
        yield Case(f"{era}, token", serve(**only, token="decoy"), (*FETCH, "--bearer", "decoy"))
        for flaw in flaws:
            yield Case(f"{era}, flaw {flaw}", serve(**only, flaws=(flaw,)))
        for guard in ("none", "strings", "pretends", "invalid-params"):
            yield Case(f"{era}, guard {guard}", serve(**only, guard=guard))
        for guard in ("first-hop", "resolving"):
            yield Case(f"{era}, redirect, {guard}", serve(**only, guard=guard), FETCH + REDIRECT)
        for path in ("protected", "open"):
            options = (*FETCH, "--lifecycle", era, "--control-url", page)
            yield Case(f"{era}, SDK {path}", f"{sdk}/{path}/mcp", options)
    yield Case("no sessions", serve(eras=("stateful",), has_sessions=False))
    yield Case("no DELETE", serve(eras=("stateful",), can_delete=False))


def known_differences(serve, page, sdk):
    """Servers chosen because the tools are built to treat them differently."""
    sessions, tool = ("session-binding", ONE_ERA), ("tool-url-ssrf", NEVER_RAN)
    one = {"eras": ("stateless",)}
    yield Case("both eras, SDK protected", f"{sdk}/protected/mcp", FETCH, (sessions,))
    flawed = serve(flaws=("stateful:host",))
    yield Case("both eras, Host flaw in one", flawed, FETCH, (sessions, ("host-header", ONE_ERA)))
    unguarded = serve(**one, guard="none", required=("url", "depth"))
    yield Case("unguarded tool with a second required argument", unguarded, FETCH, (tool,))
    url = serve(**one)
    yield Case("control URL fails", url, (*FETCH, "--control-url", url), (tool,))
    proven = ("tool-url-ssrf", "the control URL proves that -32602 is the guard's refusal")
    picky = serve(**one, guard="invalid-params")
    yield Case("guard answers -32602", picky, (*FETCH, "--control-url", page), (proven,))


def report_of(command, case):
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "report.json")
        arguments = ["--url", case.url, *case.options, "--timeout", "60", "--json-out", saved]
        run = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
        if not saved.exists():
            sys.exit(f"{case.name}: {command[0]} wrote no report.\n{run.stderr}")
        return json.loads(saved.read_text(encoding="utf-8"))


def ours(report):
    rows = {row["check"]: row for row in report["checks"]}
    results = {check: row["outcome"] for check, row in rows.items()}
    reached = rows["tool-url-ssrf"]["evidence"].partition("our listener as ")[2]
    results["spellings reached"] = ", ".join(sorted(reached.split(", "))) or "skipped"
    return results


def theirs(report):
    """The peer's results in frisk's terms. It leaves out a check that it skips."""
    rows = {row["id"]: row for row in report["checks"]}
    results = {check: row["status"].replace("skip", "skipped") for check, row in rows.items()}
    if "origin-null" in rows:
        # The peer describes this one without scoring it.
        results["origin-null"] = "fail" if "accepted" in rows["origin-null"]["detail"] else "pass"
    tried = rows.get("tool-url-ssrf", {}).get("evidence", {}).get("spellings", {})
    outcomes = {name: entry["outcome"] for name, entry in tried.items()}
    reached = sorted(host for name, host in SPELLINGS.items() if outcomes.get(name) == "reached")
    results["spellings reached"] = ", ".join(reached) or "skipped"
    # The peer has one row for the spellings and the redirect, and frisk has one for each.
    redirect = {"reached": "fail", "refused": "pass", "not-exercised": "inconclusive"}
    results["tool-redirect"] = redirect.get(outcomes.get("redirect"), "skipped")
    if results["tool-redirect"] == "fail" and {outcomes[name] for name in SPELLINGS} == {"refused"}:
        results["tool-url-ssrf"] = "pass"
    return results


def compare(title, cases, peer):
    """Print the agreement, and return how many differences have no explanation."""

    def both(case):
        return ours(report_of(FRISK, case)), theirs(report_of([peer], case))

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(both, cases))
    agreed, compared, differences = Counter(), Counter(), []
    for case, (frisk, other) in zip(cases, results, strict=True):
        for check, outcome in frisk.items():
            their = other.get(check, "skipped")
            # That both left a check out is no agreement worth counting.
            compared[check] += (outcome, their) != ("skipped", "skipped")
            agreed[check] += outcome == their != "skipped"
            if outcome != their:
                why = dict(case.explained).get(check)
                differences.append((f"{case.name}: {check}: frisk {outcome}, peer {their}", why))
    print(f"\n{title}: {len(cases)} runs, {agreed.total()} of {compared.total()} results agree")
    for check in +compared:
        print(f"  {check:<18} {agreed[check]:>3}/{compared[check]}")
    for difference, why in differences:
        print(f"  {difference}\n    {why or 'NOT EXPLAINED'}")
    return sum(why is None for _, why in differences)


def inside(peer):
    with ExitStack() as stack:

        def serve(**settings):
            return stack.enter_context(serving(**settings)).url

        parts = (serve, *map(stack.enter_context, (public_page(), http_sdk_server.serving())))
        unexplained = compare("Each flaw and its fix", list(same_questions(*parts)), peer)
        unexplained += compare("Known differences", list(known_differences(*parts)), peer)
    return int(bool(unexplained))


def main():
    scripts = peers.install_python("mcp-ssrf-check-0.2.1", sys.executable, PEER)
    command = ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "benchmarks.http_checks"]
    with tempfile.TemporaryDirectory() as home:
        run = peers.run_offline([*command, "--inside", scripts / "mcp-ssrf-check"], Path(home))
    print(f"frisk against {PEER}\n{run.stdout}{run.stderr}", end="")
    return run.returncode


if __name__ == "__main__":
    sys.exit(inside(sys.argv[2]) if sys.argv[1:2] == ["--inside"] else main())
