"use strict";

const { promisify } = require("node:util");
const childProcess = require("node:child_process");
const mcp = require("./mini_mcp.js");

const exec = promisify(childProcess.exec);

function instant(text) {
  const date = text === undefined ? new Date() : new Date(text);
  if (Number.isNaN(date.getTime())) throw new Error("Not a valid date");
  return Math.floor(date.getTime() / 1000);
}

function zoneName(timeZone) {
  return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
}

const formatTime = {
  name: "format_time",
  description: "Show a moment in a time zone, in a strftime format.",
  inputSchema: {
    type: "object",
    properties: {
      time: { type: "string", format: "date-time", description: "Defaults to now" },
      display: {
        type: "object",
        properties: {
          zone: { type: "string", description: "IANA time zone", default: "UTC" },
          format: { type: "string", description: "strftime format", default: "%F %T" },
        },
      },
    },
  },
  async handler({ time, display = {} }) {
    const { zone = "UTC", format = "%F %T" } = display;
    const options = { env: { ...process.env, TZ: zoneName(zone) }, timeout: 5000 };
    const { stdout } = await exec(`date -d @${instant(time)} '+${format}'`, options);
    return stdout.trim();
  },
};

const hoursBetween = {
  name: "hours_between",
  description: "Count the hours between two moments.",
  inputSchema: {
    type: "object",
    properties: {
      start: { type: "string", format: "date-time" },
      end: { type: "string", format: "date-time" },
    },
    required: ["start", "end"],
  },
  handler: ({ start, end }) => ({ hours: (instant(end) - instant(start)) / 3600 }),
};

mcp.serve({ name: "zoneclock", version: "1.1.0", tools: [formatTime, hoursBetween] });
