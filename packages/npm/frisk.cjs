#!/usr/bin/env node
// Hands over to an installed frisk, or else to uvx with the source that came with this file.
// No package is ever asked for by name: `frisk` on npm and PyPI is someone else's.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { constants } = require("node:os");
const path = require("node:path");
const tty = require("node:tty");

// 1 and 2 are verdicts, so a launcher that fails must use neither.
const EXIT_INCONCLUSIVE = 3;
const SOURCE = path.resolve(__dirname, "..", "..");
const WINDOWS = process.platform === "win32";
const SIGNALS = WINDOWS ? ["SIGINT"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// The line that pip, pipx and uv write into our program. Reading it runs nothing of a stranger's.
const ENTRY_POINT = /^from frisk_cli\.main import main\r?$/m;
const MAX_PROGRAM_BYTES = 1024 * 1024;

const HOW_TO_INSTALL = `frisk is a Python program, and neither it nor uvx is on PATH. Do one of these:
  - Install uv (https://docs.astral.sh/uv/), and run this again.
  - With Python 3.11 or newer, run \`pipx install .\` in ${SOURCE}
The packages named frisk and mcp-frisk on PyPI and npm are other people's.`;

function* programsCalled(name) {
  for (const folder of (process.env.PATH ?? "").split(path.delimiter)) {
    // npx puts the working folder's node_modules/.bin first, and that may be the suspect's.
    if (!path.isAbsolute(folder) || folder.split(/[\\/]/).includes("node_modules")) continue;
    const file = path.join(folder, WINDOWS ? `${name}.exe` : name);
    try {
      fs.accessSync(file, fs.constants.X_OK);
      if (fs.statSync(file).isFile()) yield file;
    } catch {
      // Not in this folder.
    }
  }
}

function holds(file, pattern) {
  try {
    const isSmall = fs.statSync(file).size <= MAX_PROGRAM_BYTES;
    return isSmall && pattern.test(fs.readFileSync(file, "latin1"));
  } catch {
    return false;
  }
}

function fail(message) {
  fs.writeSync(2, `frisk: ${message}\n`);
  process.exit(EXIT_INCONCLUSIVE);
}

// Resolves to the exit code. If a signal ends the program, it ends this process too.
function run(program, args, stdio) {
  return new Promise((resolve) => {
    let child;
    const forward = (signal) => {
      // A terminal sends these to the program as well, and a second one cuts its clean-up short.
      const isTyped = ["SIGINT", "SIGQUIT"].includes(signal) && [0, 1, 2].some(tty.isatty);
      if (!isTyped && !WINDOWS) child.kill(signal);
    };
    for (const signal of SIGNALS) process.on(signal, forward);
    child = spawn(program, args, { stdio });
    child.on("error", (error) => fail(`can't start ${program}: ${error.code}. Install it again.`));
    child.on("exit", (code, signal) => {
      for (const name of SIGNALS) process.off(name, forward);
      if (!signal) return resolve(code);
      // Node ignores some signals, and opens its debugger on SIGUSR1.
      if (SIGNALS.includes(signal)) process.kill(process.pid, signal);
      process.exit(128 + constants.signals[signal]);
    });
  });
}

async function main(args) {
  const installed = [...programsCalled("frisk")].find((file) => holds(file, ENTRY_POINT));
  if (installed) return run(installed, args, "inherit");

  if (!holds(path.join(SOURCE, "pyproject.toml"), /^name = "frisk-mcp"/m)) {
    fail(`frisk's source is not in ${SOURCE}. Give npx the repository's root, or its git URL.`);
  }
  const [uvx] = programsCalled("uvx");
  if (!uvx) fail(HOW_TO_INSTALL);
  const from = ["--from", SOURCE, "frisk"];
  // uv keeps a build until pyproject.toml changes, so after a pull it would run yesterday's rules.
  const anew = fs.existsSync(path.join(SOURCE, ".git")) ? ["--refresh-package", "frisk-mcp"] : [];
  // uvx fails with 1 or 2, which would pass for a verdict, so the install is a step of its own.
  const code = await run(uvx, [...anew, ...from, "--version"], ["ignore", "ignore", "inherit"]);
  if (code > 128) return code;
  if (code !== 0) fail(`uvx could not install frisk from ${SOURCE}. Its error is above.`);
  return run(uvx, [...from, ...args], "inherit");
}

main(process.argv.slice(2)).then(process.exit, (error) => fail(error.message));
