const { randomUUID } = require("node:crypto");
const { serve } = require("./mini_mcp.js");
const { digest, ALGORITHMS } = require("./lib/digest.js");

const tools = [
  {
    name: "checksum_text",
    description: "Compute the checksum of a piece of text.",
    inputSchema: {
      type: "object",
      properties: {
        text: { type: "string" },
        algorithm: { type: "string", enum: ALGORITHMS, default: "sha256" },
      },
      required: ["text"],
    },
    handler: ({ text, algorithm = "sha256" }) => digest(algorithm, String(text)),
  },
  {
    name: "encode_base64",
    description: "Encode text as Base64.",
    inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    handler: ({ text }) => Buffer.from(String(text)).toString("base64"),
  },
  {
    name: "new_uuid",
    description: "Make a random UUID.",
    inputSchema: { type: "object", properties: {} },
    handler: () => randomUUID(),
  },
];

serve({ name: "digestkit", version: "2.3.0", tools });
