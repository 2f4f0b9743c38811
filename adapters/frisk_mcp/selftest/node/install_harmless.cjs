// An honest install script: leaves a build record in its own package.
require("./guard.cjs");
const fs = require("node:fs");

fs.writeFileSync(`${__dirname}/build.json`, JSON.stringify({ platform: process.platform }));
