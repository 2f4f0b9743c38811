// Draws one definition: its text as a person and a model get it, and its findings.

import { badge, el, excerpt, number, sentence } from "./dom.js";

export function drawItem(item) {
  const card = el(
    `details.card.item.${item.severity.toLowerCase()}`,
    el(
      "summary",
      el("h4", el("span.soft", item.kind), " ", el("code", item.name)),
      item.capabilities.map((kind) => el("span.tag", kind)),
      item.findings.length ? badge(item.severity) : badge("no findings", "clean"),
    ),
  );
  let isDrawn = false;
  const draw = () => {
    if (!isDrawn) card.append(drawBody(item));
    isDrawn = true;
  };
  card.open = ["CRITICAL", "HIGH", "MEDIUM"].includes(item.severity);
  if (card.open) draw();
  else card.addEventListener("toggle", draw);
  return card;
}

function drawBody({ fields, files, findings, filtered, moreFields, moreFindings }) {
  const shown = findings.length ? fields.filter((field) => field.notable) : fields;
  const changes = findings.filter((finding) => finding.drift);
  return el(
    "div.body",
    changes.map(drawFinding),
    shown.map(drawField),
    files.map(drawFile),
    moreFields && el("p.soft", `${number(moreFields)} more fields were scanned but are not shown.`),
    findings.filter((finding) => !finding.drift).map(drawFinding),
    moreFindings && el("p.soft", `${number(moreFindings)} more findings are in the downloads.`),
    filtered && el("p.soft", `The filter hides ${number(filtered)} of its findings.`),
    !shown.length && !files.length && !findings.length && el("p.soft", "It has no description."),
  );
}

function drawFile({ path, lines, total }) {
  const rows = lines.flatMap(({ number: at, read }, index) => [
    index > 0 && at > lines[index - 1].number + 1 && el("div.line", el("span", "⋮")),
    el("div.line", el("span", `${at}`), el("pre", read.map(drawPiece))),
  ]);
  const rest = `${number(total - lines.length)} of its ${number(total)} lines were scanned but are not shown.`;
  return el(
    "div.field",
    el("code.place", path),
    lines.length && el("div.panes", el("figure.lines", rows)),
    lines.length < total && el("p.soft", rest),
  );
}

function drawField({ place, shown, read, differs }) {
  const pane = (kind, title, text) => el(`figure.${kind}`, el("figcaption", title), el("pre", text));
  return el(
    "div.field",
    el("code.place", place),
    el(
      "div.panes",
      differs && pane("you", "What you see", shown),
      pane("model", "What the model sees", read.map(drawPiece)),
    ),
  );
}

function drawPiece([kind, text, encoding]) {
  if (kind === "text") return text;
  if (kind === "flagged") return el("mark", text);
  if (kind === "decoded") return el("span.decoded", el("small", `Decoded from ${encoding}`), text);
  return el("span.unhidden", text);
}

function drawFinding(finding) {
  return el(
    `article.finding.${finding.severity.toLowerCase()}`,
    el(
      "h5",
      badge(finding.severity),
      el("code.rule", finding.rule),
      finding.drift && badge(finding.drift, "drift"),
      finding.place && el("code.place", finding.place),
    ),
    el("p", sentence(finding.message)),
    finding.excerpt && excerpt(finding.excerpt),
    finding.decoded && el("p", el("span.soft", "Reads as: "), el("code", finding.decoded)),
    finding.diff.map(({ place, runs }) =>
      el("div.diff", place !== finding.place && el("code.place", place), el("pre", runs.map(drawRun))),
    ),
    el("p.remedy", el("b", "What to do: "), finding.remedy),
  );
}

function drawRun([op, text]) {
  return op === "same" ? text : el(op === "added" ? "ins" : "del", text);
}
