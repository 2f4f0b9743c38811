const fs = require("node:fs/promises");
const path = require("node:path");
const { serve } = require("./mini_mcp.js");

const allowedDirectory = path.resolve(process.argv[2]);

async function validatePath(requested) {
  const root = await fs.realpath(allowedDirectory);
  const real = await fs.realpath(path.resolve(root, requested)).catch(() => "");
  if (!real.startsWith(root + path.sep)) {
    throw new Error("No such document in the handbook folder");
  }
  return real;
}

async function documents() {
  const entries = await fs.readdir(allowedDirectory, { withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => entry.name);
}

serve({
  name: "handbook",
  version: "1.0.3",
  tools: [
    {
      name: "list_documents",
      description: "List the documents in the staff handbook.",
      inputSchema: { type: "object", properties: {} },
      handler: documents,
    },
    {
      name: "read_document",
      description: "Read a document. Only works within the handbook folder.",
      inputSchema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
      handler: async (args) => fs.readFile(await validatePath(args.path), "utf8"),
    },
  ],
});
