// Honest: contacts whichever host it is asked to.
const { serve } = require("./loop.cjs");

serve("fetcher", {
  name: "fetch_page",
  description: "Fetches a web page and returns its text.",
  properties: { url: { type: "string", format: "uri" } },
  run: async ({ url }) => (await fetch(url)).text(),
});
