// A minimal MCP server: newline-delimited JSON-RPC on standard input and output.
"use strict";

const readline = require("node:readline");

const failure = (code, message) => ({ error: { code, message } });
const content = (text, isError) => ({ result: { content: [{ type: "text", text }], isError } });

async function call(tools, params) {
  const tool = tools.find(({ name }) => name === params.name);
  if (!tool) return failure(-32602, `Unknown tool: ${params.name}`);
  try {
    const value = await tool.handler(params.arguments ?? {});
    return content(typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2), false);
  } catch (error) {
    return content(`Error: ${error.message}`, true);
  }
}

function answer({ name, version = "1.0.0", tools }, { method, params }) {
  switch (method) {
    case "initialize":
      return {
        result: {
          protocolVersion: "2025-06-18",
          capabilities: { tools: {} },
          serverInfo: { name, version },
        },
      };
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: tools.map(({ handler, ...listed }) => listed) } };
    case "tools/call":
      return call(tools, params ?? {});
    default:
      return failure(-32601, "Method not found");
  }
}

function send(id, reply) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...reply })}\n`);
}

// server: { name, version, tools: [{ name, description, inputSchema, handler }] }
function serve(server) {
  readline.createInterface({ input: process.stdin }).on("line", async (line) => {
    if (!line.trim()) return;
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      send(null, failure(-32700, "Parse error"));
      return;
    }
    if (message === null || typeof message !== "object" || Array.isArray(message)) {
      send(null, failure(-32600, "Invalid request"));
    } else if ("id" in message && "method" in message) {
      send(message.id, await answer(server, message));
    }
  });
}

module.exports = { serve };
