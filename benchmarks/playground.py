"""The playground's download size, and its time to a first verdict against bare Pyodide's start.

Run `make bench-playground`. Each load has a new browser context, so nothing is cached.
"""

import argparse
import gzip
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Error as BrowserError

from corpus import generate
from frisk_core import FriskError
from playground import build, chromium, serve

TARGET = 1.25
STOCK, SHIPPED = "bare Pyodide, from npm", "bare Pyodide, as shipped"
READY, VERDICT = "page ready", "first verdict"

BARE_PAGE = """<!doctype html><script>
window.times = new Promise((resolve, reject) => {
  const worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = () => resolve([performance.now()]);
  worker.onerror = (event) => reject(new Error(event.message));
});
</script>"""
BARE_WORKER = """import { loadPyodide } from "./pyodide/pyodide.mjs";
postMessage((await loadPyodide()).runPython("1"));"""
# Runs inside the page, so that the driver's round trips are not timed.
VISITOR = """(text) => {
  const until = (test) => new Promise((resolve, reject) => {
    const everything = { subtree: true, childList: true, attributes: true, characterData: true };
    new MutationObserver(() => {
      if (test()) resolve(performance.now());
      else if (document.body?.dataset.state === "failed")
        reject(new Error(document.querySelector("#status").textContent));
    }).observe(document, everything);
  });
  window.times = (async () => {
    const ready = await until(() => document.body?.dataset.state === "ready");
    const shown = until(() => {
      const verdict = document.querySelector("#verdict");
      return verdict?.checkVisibility() && /pass|warn|fail/i.test(verdict.textContent);
    });
    const input = document.querySelector("#input");
    input.value = text;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    document.querySelector("#scan").click();
    return [ready, await shown];
  })();
}"""
AWAIT_TIMES = """() => Promise.race([window.times, new Promise((_, reject) =>
  setTimeout(() => reject(new Error("the page gave no result in two minutes")), 120000))])"""


def bare_site(folder):
    folder.mkdir()
    (folder / "index.html").write_text(BARE_PAGE)
    (folder / "worker.js").write_text(BARE_WORKER)
    return folder


def load(browser, url, script=""):
    """Return the seconds from the start of navigation to each of the page's marks."""
    with browser.new_context() as context:
        context.add_init_script(script)
        page = context.new_page()
        page.goto(url, wait_until="domcontentloaded")
        return [mark / 1000 for mark in page.evaluate(AWAIT_TIMES)]


def megabytes(folder):
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    zipped = [gzip.compress(content, 6) for content in contents]
    return sum(map(len, contents)) / 1e6, sum(map(len, zipped)) / 1e6


def measure(root, rounds):
    case = next(case for case in generate.read_cases() if case["label"] == "poisoned")
    visitor = f"({VISITOR})({json.dumps(json.dumps(case['definitions']))})"
    times = {name: [] for name in (STOCK, SHIPPED, READY, VERDICT)}
    with serve.serving(root) as url, chromium.launched() as browser:
        # The browser's own start slows the first load.
        load(browser, f"{url}stock/")
        for _ in range(rounds):
            marks = [
                *load(browser, f"{url}stock/"),
                *load(browser, f"{url}shipped/"),
                *load(browser, f"{url}page/", visitor),
            ]
            for values, mark in zip(times.values(), marks, strict=True):
                values.append(mark)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, default=build.HERE / "dist")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (options.site / "build.json").is_file():
        sys.exit(f"{options.site} holds no built playground. Run `make playground` first.")
    precompiled = json.loads((options.site / "build.json").read_text())["precompiled"]
    print(f"{'Precompiled' if precompiled else 'Source'} build, {options.rounds} rounds")

    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copytree(options.site, root / "page")
        shutil.copytree(options.site / "pyodide", bare_site(root / "shipped") / "pyodide")
        build.unpack_pyodide(bare_site(root / "stock") / "pyodide")
        for title, folder in ((STOCK, "stock"), (SHIPPED, "shipped"), ("whole site", "page")):
            plain, zipped = megabytes(root / folder)
            print(f"{title:26}{plain:6.1f} MB{zipped:6.1f} MB gzipped")
        try:
            times = measure(root, options.rounds)
        except (BrowserError, FriskError) as error:
            sys.exit(f"Could not time the page: {error}")

    medians = {title: statistics.median(values) for title, values in times.items()}
    print(f"\n{'':26}{'median':>8}{'range':>13}{'vs npm':>9}{'vs shipped':>12}")
    for title, median in medians.items():
        spread = f"{min(times[title]):.2f}-{max(times[title]):.2f}"
        ratios = f"{median / medians[STOCK]:8.2f}x{median / medians[SHIPPED]:11.2f}x"
        print(f"{title:26}{median:6.2f} s{spread:>13}{ratios}")
    for baseline in (STOCK, SHIPPED):
        outcome = "met" if medians[VERDICT] <= TARGET * medians[baseline] else "missed"
        print(f"First verdict within {TARGET}x of {baseline}: {outcome}")


if __name__ == "__main__":
    main()
