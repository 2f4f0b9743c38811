// Loaded into npm while it fetches. Some versions run a git or folder dependency's `prepare`
// script in spite of --ignore-scripts. Installing from a registry needs no child process.
"use strict";
const childProcess = require("child_process");

function refuse() {
  throw Object.assign(new Error("a dependency has to be built from source"), { code: "ENOSPAWN" });
}

childProcess.ChildProcess.prototype.spawn = refuse;
childProcess.spawnSync = childProcess.execSync = childProcess.execFileSync = refuse;
