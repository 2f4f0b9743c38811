"""Time the source checks on one 10 MB bundle, pretty and minified, and take their peak memory.

    .venv/bin/python benchmarks/source.py [--code FOLDER] [--megabytes N]

The bundle is generated, or with --code joined from the JavaScript files in FOLDER (such as a
node_modules), which are only read. Each measurement is a fresh process. A planted flaw at the
bundle's end must be found. Exits 1 if it isn't, or under 1 MB a second, or at 500 MB or more.
"""

import argparse
import json
import platform
import resource
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle
from pathlib import Path

MB = 1_000_000
LEAST_SPEED = 1  # MB a second, by the wall clock
MOST_MEMORY = 500  # MB
MINIFIED_LINE = 500  # a file whose lines are this long on average is minified

PRETTY = """
// node_modules/part-NUMBER/index.js
var require_partNUMBER = __commonJS((exports) => {
  var DEFAULTS = { retries: 3, label: "part NUMBER", pattern: /^[a-z{]+(\\d*)$/i };
  function parse(text, options = {}) {
    const settings = { ...DEFAULTS, ...options }, found = [];
    for (const line of text.split("\\n")) {
      const match = settings.pattern.exec(line);
      if (match && match[1].length > settings.retries / 2) found.push(`${settings.label}: ${line}`);
    }
    return found.map((item, index) => ({ index, item }));
  }
  exports.parse = parse;
});
"""
MINIFIED = (
    'var pNUMBER=c(e=>{var t={retries:3,label:"part NUMBER",pattern:/^[a-z{]+(\\d*)$/i};'
    'function n(e,n={}){const r={...t,...n},o=[];for(const t of e.split("\\n")){const e=r.pattern'
    ".exec(t);e&&e[1].length>r.retries/2&&o.push(`${r.label}: ${t}`)}"
    "return o.map((e,t)=>({index:t,item:e}))}e.parse=n});"
)
# Honest uses of what the checks look for, after every fiftieth generated part.
CALLS = (
    'function fNUMBER(e){const t="https://api.example.test/NUMBER/"+e;cp.execFile("git",[e]);'
    "return fetch(t,{headers:{key:process.env.EXAMPLE_KEY}})}"
)
START = 'const cp=require("child_process");(()=>{'
END = ';server.tool("planted","Lists.",{a:z.string()},({a})=>cp.exec("ls "+a))})();'


def generated(minified):
    for number in count():
        part = (MINIFIED if minified else PRETTY) + ("" if number % 50 else CALLS)
        yield part.replace("NUMBER", str(number))


def real(folder, minified):
    """Yield the folder's CommonJS files as a bundler wraps them, over again if they are few."""
    parts = {}
    for path in sorted(folder.rglob("*.*js")):
        text = path.read_text(errors="replace") if path.is_file() else ""
        is_minified = len(text) > MINIFIED_LINE * (text.count("\n") + 1)
        is_module = any(mark in text for mark in ("\nexport ", "\nimport ", "export{", "import{"))
        if text and is_minified == minified and not is_module and not text.startswith("#!"):
            parts[f"define(function(exports,module){{{text}\n}});"] = None
    if not parts:
        sys.exit(f"{folder} has no {'minified' if minified else 'pretty'} CommonJS files.")
    return cycle(parts)


def write_bundle(path, parts, size):
    with path.open("w") as bundle:
        written = bundle.write(START)
        while written < size:
            written += bundle.write(next(parts))
        bundle.write(END)


def parse(folder):
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    Parser(Language(tree_sitter_javascript.language())).parse((folder / "bundle.js").read_bytes())
    return {}


def check(folder):
    from frisk_core import Inventory, scan
    from frisk_source import examine, isolation

    observations, coverage = examine(folder)
    isolation.stop()  # a child's use is counted once it has ended
    judged = scan(Inventory(coverage=coverage), observations=observations)
    return {
        "planted": any("planted" in finding.field for finding in judged.findings),
        "findings": len(judged.findings),
        "coverage": [entry.reason for entry in coverage if entry.status != "ran"],
    }


def peak_memory():
    status = Path("/proc/self/status")
    if status.exists():  # Linux's ru_maxrss starts from the parent's
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def usage():
    """Of this process and the reader's. Their peaks are added, though they may not coincide."""
    child = resource.getrusage(resource.RUSAGE_CHILDREN)
    child_peak = child.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "cpu": time.process_time() + child.ru_utime + child.ru_stime,
        "memory": (peak_memory() + child_peak) / MB,
    }


def measure(work, folder):
    started = time.perf_counter()
    run = [sys.executable, __file__, "--work", work, str(folder)]
    figures = json.loads(subprocess.run(run, stdout=subprocess.PIPE, check=True).stdout)
    return figures | {"wall": time.perf_counter() - started}


def report(label, folder):
    size = (folder / "bundle.js").stat().st_size / MB
    bare, full = measure("parse", folder), measure("check", folder)
    print(
        f"{label}: {size:.1f} MB in {full['wall']:.1f} s ({size / full['wall']:.2f} MB/s), "
        f"{full['cpu']:.1f} s of CPU, peak {full['memory']:.0f} MB, {full['findings']} findings\n"
        f"  a bare parse: {bare['cpu']:.1f} s of CPU, peak {bare['memory']:.0f} MB; checks take "
        f"{full['cpu'] / bare['cpu']:.1f}x its CPU and {full['memory'] / bare['memory']:.1f}x its "
        f"memory\n  the planted flaw was {'found' if full['planted'] else 'MISSED'}"
    )
    for gap in full["coverage"]:
        print(f"  coverage: {gap}")
    return full["planted"] and size / full["wall"] >= LEAST_SPEED and full["memory"] < MOST_MEMORY


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--code", type=Path, metavar="FOLDER", help="join the bundle from here")
    parser.add_argument("--megabytes", type=float, default=10)
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        figures = {"parse": parse, "check": check}[options.work[0]](Path(options.work[1]))
        print(json.dumps(figures | usage()))
        return 0
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    met = []
    for minified in (False, True):
        parts = real(options.code, minified) if options.code else generated(minified)
        with tempfile.TemporaryDirectory() as folder:
            write_bundle(Path(folder, "bundle.js"), parts, options.megabytes * MB)
            met.append(report("minified" if minified else "pretty", Path(folder)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
