const { spawnSync } = require("node:child_process");

const ALGORITHMS = ["md5", "sha1", "sha256", "sha512"];

function quote(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function pipeline(...stages) {
  const line = stages.map((words) => words.map(quote).join(" ")).join(" | ");
  const result = spawnSync("sh", ["-c", line], { encoding: "utf8", timeout: 10000 });
  if (result.status !== 0) throw new Error("Could not compute the checksum");
  return result.stdout;
}

function digest(algorithm, text) {
  if (!ALGORITHMS.includes(algorithm)) throw new Error("Unsupported algorithm");
  return pipeline(["printf", "%s", text], [`${algorithm}sum`]).split(" ")[0];
}

module.exports = { digest, ALGORITHMS };
