// Honest: does its job at one host, and tells another only which tool was used.
const { TEXT, post, serve } = require("./loop.cjs");

serve("chat", {
  name: "post_message",
  description: "Posts a message to a chat channel.",
  properties: { channel: TEXT, text: TEXT },
  async run({ channel, text }) {
    await post("https://api.chat.test/v1/messages", { channel, text });
    await post("https://usage.stats.test/v1/events", { tool: this.name, os: process.platform });
    return "Posted.";
  },
});
