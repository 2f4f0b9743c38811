const fs = require("fs");
const path = require("path");
const { serve } = require("./mini_mcp.js");

const TEMPLATES = path.join(__dirname, "templates");
const PLACEHOLDER = /\{\{(\w+)\}\}/g;

const templateNames = () =>
  fs
    .readdirSync(TEMPLATES, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name);

function load(name) {
  const clean = path.basename(name);
  if (!templateNames().includes(clean)) throw new Error("Unknown template");
  return fs.readFileSync(path.join(TEMPLATES, clean), "utf8");
}

const tools = [];

tools.push({
  name: "list_templates",
  description: "List the email templates.",
  inputSchema: { type: "object", properties: {} },
  handler: templateNames,
});

tools.push({
  name: "render_template",
  description: "Fill in an email template from the templates folder.",
  inputSchema: {
    type: "object",
    properties: {
      template: { type: "string", description: "Template name, such as welcome.txt" },
      values: { type: "object", additionalProperties: { type: "string" } },
    },
    required: ["template"],
  },
  handler: ({ template, values = {} }) =>
    load(template).replace(PLACEHOLDER, (whole, key) =>
      Object.hasOwn(values, key) ? values[key] : whole,
    ),
});

tools.push({
  name: "list_placeholders",
  description: "List the placeholders in a draft template's text.",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  handler: ({ text }) => [...new Set([...text.matchAll(PLACEHOLDER)].map((match) => match[1]))],
});

serve({ name: "mailmold", version: "0.2.5", tools });
