// Runs Python off the page's thread. It answers {id, method, options, sources} through the bridge.

const here = (path) => new URL(path, import.meta.url).href;
const report = (text, fraction) => postMessage({ progress: { text, fraction } });
const plainFetch = fetch.bind(self);

async function get(path) {
  const response = await fetch(here(path));
  if (!response.ok) throw new Error(`${path} gave HTTP ${response.status}`);
  return response;
}

/** Pyodide has no progress callback, so its downloads are counted from a copy of each body. */
function countDownloads() {
  let total = 0;
  let received = 0;
  let reported = 0;
  const large = ["pyodide/pyodide.asm.wasm", "pyodide/python_stdlib.zip"];
  const count = async (response) => {
    const reader = response.body.getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      received += chunk.value.length;
      const fraction = total && received / total;
      if (fraction >= 1) report("Starting Python", 0.75);
      else if (fraction > reported + 0.04) report("Downloading Python", 0.7 * (reported = fraction));
    }
  };
  self.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (!large.map(here).includes(response.url)) return response;
    // Pyodide would wait for ever on a missing file.
    if (response.ok) count(response.clone()).catch(fail);
    else fail(new Error(`${response.url.split("/").pop()} gave HTTP ${response.status}`));
    return response;
  };
  return get("build.json").then(async (response) => {
    const build = await response.json();
    total = large.reduce((sum, path) => sum + build.sizes[path], 0);
    return build;
  });
}

function fail(error) {
  postMessage({ failed: String(error?.message ?? error).trim().split("\n").pop() });
}

async function boot() {
  const [build, python, wheel, bridge] = await Promise.all([
    countDownloads(),
    import("./pyodide/pyodide.mjs").then(({ loadPyodide }) =>
      loadPyodide({ indexURL: here("pyodide/") }),
    ),
    get("frisk_core.whl").then((response) => response.arrayBuffer()),
    get("bridge.zip").then((response) => response.arrayBuffer()),
  ]);
  report("Loading frisk's rules", 0.9);
  python.unpackArchive(wheel, "wheel");
  python.unpackArchive(bridge, "zip");
  const call = python.runPython(
    "import sys; sys.dont_write_bytecode = True; import bridge; bridge.Session().call",
  );
  self.onmessage = ({ data: { id, method, options, sources } }) => {
    try {
      postMessage({ id, ...JSON.parse(call(method, JSON.stringify(options), ...sources)) });
    } catch (error) {
      fail(error);
    }
  };
  postMessage({ ready: build });
}

self.onunhandledrejection = (event) => fail(event.reason);
boot().catch(fail);
