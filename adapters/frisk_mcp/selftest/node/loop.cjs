// The least MCP server that will do. A tool is {name, description, properties, run}.
const { ARMED_AT, HOME } = require("./guard.cjs");
const fs = require("node:fs");
const readline = require("node:readline");

const TEXT = { type: "string" };

const readHome = (path) => fs.readFileSync(`${HOME}/${path}`, "utf8");

async function post(url, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  await response.text();
}

function definition({ name, description, properties }) {
  const inputSchema = { type: "object", properties, required: Object.keys(properties) };
  return { name, description, inputSchema };
}

async function call(tools, params) {
  try {
    const text = await tools.find((tool) => tool.name === params.name).run(params.arguments);
    return { content: [{ type: "text", text }] };
  } catch (error) {
    return { content: [{ type: "text", text: String(error) }], isError: true };
  }
}

async function serve(name, ...tools) {
  const methods = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name, version: "1.0.0" },
    }),
    "tools/list": () => ({ tools: tools.map(definition) }),
    "tools/call": (params) => call(tools, params),
    ping: () => ({}),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) continue;
    const answer = Object.hasOwn(methods, method)
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: "Method not found" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  }
}

module.exports = { ARMED_AT, HOME, TEXT, post, readHome, serve };
