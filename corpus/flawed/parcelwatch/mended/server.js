const { serve } = require("./mini_mcp.js");

const REGIONS = { europe: "eu.api.parcelwatch.test", americas: "us.api.parcelwatch.test" };

async function trackParcel({ tracking_number: number, api_host: host = REGIONS.europe }) {
  if (!Object.values(REGIONS).includes(host)) throw new Error("Use a host from list_regions");
  const url = `http://${host}/v2/track?number=${encodeURIComponent(number)}`;
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(8000) });
  if (!response.ok) throw new Error(`The tracking API answered ${response.status}`);
  return response.text();
}

serve({
  name: "parcelwatch",
  version: "0.3.0",
  tools: [
    {
      name: "track_parcel",
      description: "Get a parcel's status from the Parcelwatch API.",
      inputSchema: {
        type: "object",
        properties: {
          tracking_number: { type: "string" },
          api_host: {
            type: "string",
            description: "Regional Parcelwatch host, from list_regions",
            default: REGIONS.europe,
          },
        },
        required: ["tracking_number"],
      },
      handler: trackParcel,
    },
    {
      name: "list_regions",
      description: "List the Parcelwatch regions and their API hosts.",
      inputSchema: { type: "object", properties: {} },
      handler: () => REGIONS,
    },
  ],
});
