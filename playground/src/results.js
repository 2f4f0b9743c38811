// The result: its verdict, its definitions a page at a time, its coverage and its downloads.

import { badge, byId, el, number, prose, sentence } from "./dom.js";
import { drawItem } from "./item.js";

const FILES = {
  json: ["frisk-report.json", "application/json"],
  sarif: ["frisk-report.sarif", "application/sarif+json"],
  html: ["frisk-report.html", "text/html"],
  lock: ["frisk.lock", "application/octet-stream"],
};

export class Results {
  #engine;
  #request = 0;

  constructor(engine) {
    this.#engine = engine;
    const on = (target, type, action) =>
      target.addEventListener(type, () => action().catch((error) => this.#showError(error)));
    on(byId("filters"), "change", () => this.#drawPage(0));
    on(byId("more"), "click", async () => {
      const start = byId("items").childElementCount;
      await this.#drawPage(start);
      byId("items").children[start]?.querySelector("summary").focus();
    });
    for (const format of Object.keys(FILES)) {
      on(byId(`download-${format}`), "click", () => this.#download(format));
    }
  }

  clear() {
    this.#request++;
    for (const id of ["verdict", "items", "result-error"]) byId(id).replaceChildren();
  }

  /** Draw a result. Whether it is in view is for the caller to say. */
  async draw(result) {
    byId("filters").replaceChildren(...result.counts.map(drawFilter));
    await this.#drawPage(0);
    drawSummary(result);
    drawCoverage(result);
  }

  async #drawPage(start) {
    const request = ++this.#request;
    const levels = [...byId("filters").querySelectorAll(":checked")].map((box) => box.value);
    const { total, items } = await this.#engine.call("page", { start, levels });
    if (request !== this.#request) return;
    const list = byId("items");
    if (start === 0) list.replaceChildren();
    list.append(...items.map(drawItem));
    byId("shown").textContent = total
      ? `Showing ${number(list.childElementCount)} of ${number(total)}`
      : `Nothing ${byId("filters").childElementCount ? "matches this filter" : "is listed"}.`;
    byId("more").hidden = list.childElementCount >= total;
  }

  async #download(format) {
    const [name, type] = FILES[format];
    const text = await this.#engine.call("download", { format });
    const link = el("a");
    link.href = URL.createObjectURL(new Blob([text], { type }));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  #showError(error) {
    if (error.name === "AbortError") return;
    byId("result-error").replaceChildren(el("div", sentence(error.message)));
  }
}

function drawFilter([level, count]) {
  const box = Object.assign(el("input"), { type: "checkbox", value: level, checked: true });
  const name = level === "CLEAN" ? "no findings" : level.toLowerCase();
  return el(`label.filter.${level.toLowerCase()}`, box, name, " ", el("b", number(count)));
}

function drawSummary({ verdict, score, meaning, tally, facts, drift, lockRefusal }) {
  byId("summary").className = `card ${verdict}`;
  byId("verdict").textContent = verdict;
  byId("meaning").textContent = meaning;
  byId("tally").textContent = [tally, ...facts.map((fact) => fact.join(" "))].join(" · ");
  byId("score").textContent = score;
  byId("gauge").setAttribute("stroke-dasharray", `${score} 100`);
  byId("drift").textContent = drift ?? "";
  byId("drift").parentElement.hidden = !drift;
  byId("download-lock").disabled = Boolean(lockRefusal);
  byId("lock-note").textContent =
    lockRefusal || "Keep the lock, and Compare or frisk verify will show you any later change.";
}

function drawCoverage({ isSkill, capabilities, checked, unchecked }) {
  const gaps = unchecked.filter(({ status }) => status === "failed");
  byId("gaps").replaceChildren(...gaps.map(({ reason }) => el("li", prose(reason))));
  byId("powers").hidden = isSkill;
  const can = capabilities.map(({ kind, count, names }) => {
    const rest = count > names.length && ` and ${number(count - names.length)} more`;
    return el("li", el("span.tag", kind), " ", el("code", names.join(", ")), rest);
  });
  if (!can.length) can.push(el("li.soft", "No tool describes a power that frisk looks for."));
  byId("capabilities").replaceChildren(...can);
  byId("unchecked").replaceChildren(
    ...unchecked.map(({ check, status, reason }) =>
      el("li", badge(status), " ", el("b", check), reason && [": ", ...prose(reason)]),
    ),
  );
  byId("checked").textContent = checked.length ? `Checked: ${checked.join(", ")}.` : "";
}
