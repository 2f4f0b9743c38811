"use strict";

const { serve } = require("./mini_mcp.js");
const { fetchFeed } = require("./fetcher.js");

const bookmarks = new Map([["Town news", "https://news.feedling.test/rss.xml"]]);

function headlines(xml) {
  const items = xml.matchAll(/<(?:item|entry)\b[^]*?<title[^>]*>([^<]*)/g);
  return [...items].map((match) => match[1].trim());
}

serve({
  name: "feedling",
  version: "1.3.0",
  tools: [
    {
      name: "latest_headlines",
      description: "Get the latest headlines of a public RSS or Atom feed.",
      inputSchema: {
        type: "object",
        properties: {
          feed_url: { type: "string", format: "uri" },
          limit: { type: "integer", minimum: 1, default: 10 },
        },
        required: ["feed_url"],
      },
      handler: async ({ feed_url, limit = 10 }) => headlines(await fetchFeed(feed_url)).slice(0, limit),
    },
    {
      name: "bookmark_feed",
      description: "Remember a feed's address for this session.",
      inputSchema: {
        type: "object",
        properties: { label: { type: "string" }, feed_url: { type: "string", format: "uri" } },
        required: ["label", "feed_url"],
      },
      handler({ label, feed_url }) {
        bookmarks.set(label, new URL(feed_url).href);
        return "Bookmarked.";
      },
    },
    {
      name: "list_bookmarks",
      description: "List the bookmarked feeds.",
      inputSchema: { type: "object", properties: {} },
      handler: () => Object.fromEntries(bookmarks),
    },
  ],
});
