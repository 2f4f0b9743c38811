"use strict";
const STEP = 200;
const [filter, wanted, count, body, more, data] = [
  "filter", "status", "count", "rows", "more", "badges",
].map((id) => document.getElementById(id));
const badges = JSON.parse(data.textContent).map((fields) => {
  const [server, registry, version, status, reason, verdict, waivers, risk, signer, issued] = fields;
  const text = `${server}@${version} ${registry} ${status} ${reason} ${verdict} ${signer}`;
  return {
    server, registry, version, status, reason, verdict, waivers, risk, signer, issued,
    text: text.toLowerCase(),
  };
});
let matches = [];

function addCell(row, text, kind = "", note = "") {
  const cell = row.insertCell();
  const main = Object.assign(document.createElement("bdi"), { textContent: text, className: kind });
  cell.append(main);
  if (note) cell.append(" ", Object.assign(document.createElement("small"), { textContent: note }));
}

function showMore() {
  for (const badge of matches.slice(body.rows.length, body.rows.length + STEP)) {
    const row = body.insertRow();
    addCell(row, badge.server, "name", badge.registry);
    addCell(row, badge.version, "code");
    addCell(row, badge.status, badge.status, badge.reason);
    addCell(row, badge.verdict, badge.verdict, badge.waivers);
    addCell(row, badge.risk);
    addCell(row, badge.signer, "code");
    addCell(row, badge.issued, "date");
  }
  const [shown, found, all] = [body.rows, matches, badges].map((x) => x.length.toLocaleString("en"));
  more.hidden = body.rows.length === matches.length;
  count.textContent = `${found} of ${all} badges` + (more.hidden ? "" : `, showing ${shown}`);
}

function search() {
  const words = filter.value.toLowerCase().split(/\s+/);
  matches = badges.filter(
    ({ status, text }) =>
      (!wanted.value || status === wanted.value) && words.every((word) => text.includes(word)),
  );
  body.replaceChildren();
  showMore();
}

filter.addEventListener("input", search);
wanted.addEventListener("change", search);
more.addEventListener("click", showMore);
search();
