const { execSync, execFileSync } = require("child_process");
const mini = require("./mini_mcp.js");

const options = { cwd: process.argv[2] || ".", encoding: "utf8", timeout: 20000, stdio: "pipe" };

function validate(extension) {
  const forbidden = [";", "&", "|", "`", "$(", ">", "<"];
  if (typeof extension !== "string" || forbidden.some((piece) => extension.includes(piece))) {
    throw new Error("The extension contains characters that are not allowed");
  }
}

mini.serve({
  name: "diskgauge",
  version: "0.4.0",
  tools: [
    {
      name: "total_usage",
      description: "Report how much space the storage folder takes up.",
      inputSchema: { type: "object", properties: {} },
      handler: () => execFileSync("du", ["-sh", "."], options),
    },
    {
      name: "usage_by_type",
      description: "Report the size of each stored file that has an extension.",
      inputSchema: {
        type: "object",
        properties: { extension: { type: "string", description: "Without the dot, such as csv" } },
        required: ["extension"],
      },
      handler({ extension }) {
        validate(extension);
        const command = "du -ab . | sort -rn | grep -i -e [.]" + extension + "$ || true";
        return execSync(command, options) || "No such files.";
      },
    },
    {
      name: "free_space",
      description: "Report the free space on the storage folder's disk.",
      inputSchema: { type: "object", properties: {} },
      handler: () => execFileSync("df", ["-h", "."], options),
    },
  ],
});
