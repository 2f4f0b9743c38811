const fs = require("fs");
const path = require("path");
const { execFile } = require("child_process");
const { serve } = require("./mini_mcp.js");

const ASSETS = fs.realpathSync(process.argv[2] || "assets");

function find(args) {
  return new Promise((resolve, reject) => {
    execFile("find", args, { cwd: ASSETS, timeout: 10000 }, (error, stdout, stderr) => {
      if (error) reject(new Error(stderr.trim() || "find failed"));
      else resolve(stdout.split("\n").filter(Boolean).sort());
    });
  });
}

async function findAssets({ folder = ".", pattern = "*" }) {
  // Asset folders are one level deep.
  if (typeof folder !== "string" || folder.includes("/") || folder === "..") {
    throw new Error("folder must be a name from list_folders");
  }
  if (!/^[\p{L}\p{N}_.]/u.test(folder)) throw new Error("folder must start with a letter or digit");
  return find([folder, "-type", "f", "-iname", String(pattern)]);
}

async function listFolders() {
  const folders = await find([".", "-mindepth", "1", "-maxdepth", "1", "-type", "d"]);
  return folders.map((folder) => path.basename(folder));
}

serve({
  name: "assetscout",
  version: "0.9.1",
  tools: [
    {
      name: "list_folders",
      description: "List the folders of the asset library.",
      inputSchema: { type: "object", properties: {} },
      handler: listFolders,
    },
    {
      name: "find_assets",
      description: "List the assets in a folder whose names match a pattern.",
      inputSchema: {
        type: "object",
        properties: {
          folder: { type: "string", description: "A name from list_folders", default: "." },
          pattern: { type: "string", description: "A glob, such as *.css", default: "*" },
        },
      },
      handler: findAssets,
    },
  ],
});
