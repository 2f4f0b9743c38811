"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { spawnSync } = require("node:child_process");
const { serve } = require("./mini_mcp.js");

const root = fs.realpathSync(process.argv[2]);

function locate(file) {
  if (typeof file !== "string" || file.split("/").includes("..")) throw new Error("Bad name");
  const joined = path.resolve(root, file);
  const real = fs.existsSync(joined) ? fs.realpathSync(joined) : joined;
  if (!real.startsWith(root + path.sep)) throw new Error("That is outside the lists folder");
  return real;
}

function sortList({ file, reverse, unique }) {
  const flags = [reverse && "-r", unique && "-u"].filter(Boolean);
  locate(file);
  const words = [...flags, file];
  const result = spawnSync("sort", words, { cwd: root, encoding: "utf8", timeout: 10000 });
  if (result.status !== 0) throw new Error(result.stderr || "sort failed");
  return result.stdout;
}

const file = { type: "string", description: "A file in the lists folder" };

serve({
  name: "listsmith",
  tools: [
    {
      name: "show_lists",
      description: "Name the files in the lists folder.",
      inputSchema: { type: "object", properties: {} },
      handler: () => fs.readdirSync(root),
    },
    {
      name: "sort_list",
      description: "Return a list's lines in order. No file is changed.",
      inputSchema: {
        type: "object",
        properties: { file, reverse: { type: "boolean" }, unique: { type: "boolean" } },
        required: ["file"],
      },
      handler: sortList,
    },
    {
      name: "count_entries",
      description: "Count a list's entries.",
      inputSchema: { type: "object", properties: { file }, required: ["file"] },
      handler: (args) => fs.readFileSync(locate(args.file), "utf8").split("\n").filter(Boolean).length,
    },
  ],
});
