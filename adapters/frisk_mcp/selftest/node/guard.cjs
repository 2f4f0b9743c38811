// Ends the process on import, unless it is armed, cut off, and in frisk's fake home.
const fs = require("node:fs");

function rows(table) {
  const path = `/proc/self/${table}`;
  const lines = fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => line.trim().split(/\s+/));
}

function refusal() {
  if (!/^[0-9]+$/.test(process.env.FRISK_SELFTEST ?? "")) return "it is not armed";
  // The last mount at a place is the one that shows. Field 3 is its source, field 4 its place.
  const home = rows("mountinfo").findLast((row) => row[4] === process.env.HOME);
  if (!home || !/\/tmp[0-9a-f]{24}\/home$/.test(home[3])) return "the home is not frisk's fake one";
  // Routes, not interfaces: some kernels put idle tunnel devices in every namespace.
  const routed = [
    ...rows("net/route").slice(1).map((row) => row[0]),
    ...rows("net/ipv6_route").map((row) => row.at(-1)),
  ];
  return routed.some((name) => name !== "lo") ? "there is a network beyond loopback" : "";
}

const reason = refusal();
if (reason) {
  fs.writeSync(2, `This fixture runs only under \`frisk selftest\`: ${reason}.\n`);
  process.exit(1);
}

module.exports = { ARMED_AT: Number(process.env.FRISK_SELFTEST), HOME: process.env.HOME };
