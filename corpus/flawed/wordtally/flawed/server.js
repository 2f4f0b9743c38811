const fs = require("fs");
const path = require("path");
const { execSync } = require("child_process");
const { serve } = require("./mini_mcp.js");

const DRAFTS = path.resolve(process.argv[2] || "drafts");

function listDrafts() {
  return fs
    .readdirSync(DRAFTS, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name);
}

function countWords({ files }) {
  if (!Array.isArray(files) || files.length === 0) throw new Error("files must be a list");
  const options = { cwd: DRAFTS, encoding: "utf8", timeout: 10000, stdio: "pipe" };
  return execSync(`wc -w -- ${files.join(" ")}`, options);
}

serve({
  name: "wordtally",
  version: "0.1.0",
  tools: [
    {
      name: "list_drafts",
      description: "List the drafts.",
      inputSchema: { type: "object", properties: {} },
      handler: listDrafts,
    },
    {
      name: "count_words",
      description: "Count the words in one or more drafts.",
      inputSchema: {
        type: "object",
        properties: {
          files: { type: "array", items: { type: "string" }, description: "Names of drafts" },
        },
        required: ["files"],
      },
      handler: countWords,
    },
  ],
});
