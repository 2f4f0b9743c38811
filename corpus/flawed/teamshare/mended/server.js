"use strict";

const fs = require("node:fs");
const path = require("node:path");
const mcp = require("./mini_mcp.js");

class Share {
  constructor(folder) {
    this.root = fs.realpathSync(folder);
  }

  confine(target) {
    const relative = path.relative(this.root, target);
    if (relative.split(path.sep)[0] === ".." || path.isAbsolute(relative)) {
      throw new Error("Access denied: outside the shared folder");
    }
    return target;
  }

  list() {
    return fs.readdirSync(this.root).map((name) => {
      const { size, mtime } = fs.lstatSync(path.join(this.root, name));
      return { name, size, modified: mtime.toISOString() };
    });
  }

  read(file) {
    const target = this.confine(path.resolve(this.root, file));
    return fs.readFileSync(this.confine(fs.realpathSync(target)), "utf8");
  }
}

const share = new Share(process.argv[2]);

mcp.serve({
  name: "teamshare",
  version: "1.6.0",
  tools: [
    {
      name: "list_shared_files",
      description: "List what teammates have put in the shared folder.",
      inputSchema: { type: "object", properties: {} },
      handler: () => share.list(),
    },
    {
      name: "read_shared_file",
      description: "Read a text file in the shared folder. Nothing outside it can be read.",
      inputSchema: {
        type: "object",
        properties: { file: { type: "string", description: "Path within the shared folder" } },
        required: ["file"],
      },
      handler: ({ file }) => share.read(file),
    },
  ],
});
