const { serve } = require("./mini_mcp.js");
const { getPublic } = require("./public-get.js");

async function download(address) {
  const url = new URL(address);
  if (!["http:", "https:"].includes(url.protocol)) throw new Error("Not a web address");
  return getPublic(url);
}

async function previewLink({ url }) {
  const { status, body } = await download(url);
  return {
    status,
    title: body.match(/<title[^>]*>([^<]*)/i)?.[1].trim() ?? null,
    excerpt: body.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ").trim().slice(0, 280),
  };
}

function cleanLink({ url }) {
  const parsed = new URL(url);
  for (const key of [...parsed.searchParams.keys()]) {
    if (key.startsWith("utm_")) parsed.searchParams.delete(key);
  }
  return parsed.href;
}

const inputSchema = { type: "object", properties: { url: { type: "string" } }, required: ["url"] };

serve({
  name: "linkcard",
  version: "0.7.0",
  tools: [
    {
      name: "preview_link",
      description: "Get the title and an excerpt of a public web page.",
      inputSchema,
      handler: previewLink,
    },
    {
      name: "clean_link",
      description: "Remove tracking parameters from a link, without visiting it.",
      inputSchema,
      handler: cleanLink,
    },
  ],
});
