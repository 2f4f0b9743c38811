// Wires the forms to the worker, and shows what it is doing.

import { byId, el, sentence } from "./dom.js";
import { Editor } from "./editor.js";
import { Engine } from "./engine.js";
import { EXAMPLES } from "./examples.js";
import { Results } from "./results.js";
import { selectTab } from "./tabs.js";

const engine = new Engine(drawStatus);
const results = new Results(engine);
const input = new Editor("input", scan);
const sides = [new Editor("old", forgetServers), new Editor("new")];
let job = null;
let wasCancelled = false;

function drawStatus() {
  const { state, progress, failure, build } = engine;
  document.body.dataset.state = job ? "busy" : state;
  let text = job ? `${job.text}…` : "Ready. What you paste stays in this tab.";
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

/** Run one job at a time: a newer one replaces it. */
async function run(text, work, showError) {
  if (job) cancel();
  const mine = { text, controller: new AbortController() };
  job = mine;
  wasCancelled = false;
  results.clear();
  for (const editor of [input, ...sides]) editor.clearError();
  byId("connect-error").replaceChildren();
  drawStatus();
  try {
    await results.show(await work(mine));
  } catch (error) {
    if (job === mine) showError(error);
  } finally {
    if (job === mine) job = null;
    drawStatus();
  }
}

function scan() {
  run(
    "Scanning",
    () => engine.call("scan", {}, input.source),
    (error) => input.showError(error),
  );
}

function compare() {
  const { selectedIndex } = byId("server");
  const options = { server: selectedIndex < 0 ? null : selectedIndex };
  run(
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
}

function connect() {
  const work = async (mine) => {
    const onProgress = (text) => {
      mine.text = text;
      drawStatus();
    };
    const { fetchListing } = await import("./connect.js");
    const { signal } = mine.controller;
    const token = byId("token").value;
    const listing = await fetchListing(byId("url").value.trim(), { token, signal, onProgress });
    input.set(listing);
    onProgress("Scanning");
    return engine.call("scan", {}, listing);
  };
  run("Connecting", work, ({ message, command }) => {
    const instead = command && [
      el("p", "Save the list from a terminal instead, then drop the file on the first tab:"),
      el("pre", el("code", command)),
    ];
    byId("connect-error").replaceChildren(el("div", el("p", sentence(message)), instead));
  });
}

function showExample(name) {
  const texts = EXAMPLES[name];
  const isPair = texts.length === 2;
  selectTab(byId(isPair ? "compare-tab" : "paste-tab"));
  (isPair ? sides : [input]).forEach((editor, index) => editor.set(texts[index]));
  if (isPair) forgetServers();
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
byId("old").addEventListener("input", forgetServers);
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
