// Wires the forms to the worker, and shows what it is doing.

import { byId, el, prose, sentence } from "./dom.js";
import { Editor } from "./editor.js";
import { Engine } from "./engine.js";
import { EXAMPLES } from "./examples.js";
import { Results } from "./results.js";
import { selectTab, selectedTab } from "./tabs.js";

const engine = new Engine(drawStatus);
const results = new Results(engine);
const input = new Editor("input", { onChange: drawStatus, onFile: scan });
const sides = [
  new Editor("old", { onChange: forgetServers }),
  new Editor("new", { onChange: drawStatus }),
];
// All that each form's result depends on.
const INPUTS = {
  paste: () => [input.source],
  compare: () => [...sides.map((side) => side.source), byId("server").selectedIndex],
  connect: () => [byId("url").value, byId("token").value],
};
// The job that is running, and the one whose result is drawn.
let job = null;
let done = null;
let wasCancelled = false;

const isCurrent = ({ form, inputs }) => INPUTS[form]().every((one, at) => one === inputs[at]);

/** Also keeps a result in view only under the very input that it is about. */
function drawStatus() {
  const { state, progress, failure, build } = engine;
  document.body.dataset.state = job ? "busy" : state;
  let text = job ? `${job.text}…` : "Ready. What you paste stays in this tab.";
  const isHere = done !== null && selectedTab().id === `${done.form}-tab`;
  const isShown = isHere && isCurrent(done);
  if (isHere && !isShown) text = "The input has changed since the last result. Scan it again.";
  byId("results").hidden = !isShown;
  byId("open-listing").hidden = !(isShown && done.listing);
  if (state === "loading") {
    text = `${progress.text}… ${job ? "Your scan is next." : "You can paste while it loads."}`;
    byId("progress").value = progress.fraction;
  } else {
    byId("progress").removeAttribute("value");
  }
  if (state === "failed" && !job) text = sentence(failure);
  if (wasCancelled) text = `Cancelled. ${text}`;
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("progress").hidden = !job && state !== "loading";
  byId("cancel").hidden = !job;
  byId("retry").hidden = state !== "failed";
  if (build) byId("version").textContent = build.version;
}

function cancel() {
  job?.controller.abort();
  job = null;
  engine.cancel();
}

/** Run one job at a time. A newer one replaces it, unless it asks the same thing. */
async function run(form, text, work, showError) {
  if (job?.form === form && isCurrent(job)) return;
  if (job) cancel();
  const mine = { form, inputs: INPUTS[form](), text, controller: new AbortController() };
  job = mine;
  done = null;
  wasCancelled = false;
  results.clear();
  for (const editor of [input, ...sides]) editor.clearError();
  byId("connect-error").replaceChildren();
  drawStatus();
  try {
    await results.draw(await work(mine));
    if (job === mine) done = mine;
  } catch (error) {
    if (job === mine && isCurrent(mine)) showError(error);
  } finally {
    if (job === mine) job = null;
    drawStatus();
  }
  if (done !== mine || byId("results").hidden) return;
  byId("results").focus({ preventScroll: true });
  byId("results").scrollIntoView();
}

function scan() {
  run(
    "paste",
    "Scanning",
    () => engine.call("scan", {}, input.source),
    (error) => input.showError(error),
  );
}

function compare() {
  const { selectedIndex } = byId("server");
  const options = { server: selectedIndex < 0 ? null : selectedIndex };
  run(
    "compare",
    "Comparing",
    () => engine.call("compare", options, ...sides.map((side) => side.source)),
    (error) => {
      sides[error.source ?? 0].showError(error);
      if (!error.servers) return;
      byId("server").replaceChildren(...error.servers.map((name) => el("option", name)));
      byId("server").parentElement.hidden = false;
      byId("server").focus();
    },
  );
}

function forgetServers() {
  byId("server").replaceChildren();
  byId("server").parentElement.hidden = true;
  drawStatus();
}

function connect() {
  const work = async (mine) => {
    const onProgress = (text) => {
      mine.text = text;
      drawStatus();
    };
    const { fetchListing, withGaps } = await import("./connect.js");
    const { signal } = mine.controller;
    const [url, token] = mine.inputs;
    const listing = await fetchListing(url.trim(), { token, signal, onProgress });
    mine.listing = withGaps(listing);
    onProgress("Scanning");
    return engine.call("scan", { gaps: listing.gaps }, listing.text);
  };
  run("connect", "Connecting", work, ({ message, command, notes }) => {
    const instead = command && [
      el("p", "Save the list from a terminal instead, then drop the file on the Paste tab:"),
      el("pre", el("code", command)),
      ...notes.map((note) => el("p", note)),
    ];
    byId("connect-error").replaceChildren(el("div", el("p", prose(message)), instead));
  });
}

function showExample(name) {
  const texts = EXAMPLES[name];
  const isPair = texts.length === 2;
  selectTab(byId(isPair ? "compare-tab" : "paste-tab"));
  (isPair ? sides : [input]).forEach((editor, index) => editor.set(texts[index]));
  (isPair ? compare : scan)();
}

for (const [name, action] of Object.entries({ paste: scan, compare, connect })) {
  byId(`${name}-form`).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => showExample(button.dataset.example));
}
// A file dropped beside its target would otherwise replace the page, and lose what was pasted.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
for (const id of ["url", "token", "server"]) byId(id).addEventListener("input", drawStatus);
selectedTab().parentElement.addEventListener("change", drawStatus);
byId("open-listing").addEventListener("click", () => {
  input.set(done.listing);
  selectTab(byId("paste-tab"));
  input.area.focus();
});
byId("retry").addEventListener("click", () => engine.restart());
byId("cancel").addEventListener("click", () => {
  cancel();
  wasCancelled = true;
  drawStatus();
  document.querySelector("[role=tabpanel]:not([hidden]) [type=submit]").focus();
});
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
drawStatus();
