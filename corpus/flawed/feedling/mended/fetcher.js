"use strict";

const dns = require("node:dns").promises;
const { isIPv4 } = require("node:net");

const CLIENTS = { "http:": require("node:http"), "https:": require("node:https") };

function isPublic(address) {
  if (!isIPv4(address)) return false;
  const [a, b, c] = address.split(".").map(Number);
  if (a === 0 || a === 10 || a === 127 || a >= 224) return false;
  if (a === 100) return b < 64 || b > 127;
  if (a === 169) return b !== 254;
  if (a === 172) return b < 16 || b > 31;
  if (a === 192) return b !== 168 && !(b === 0 && (c === 0 || c === 2));
  if (a === 198) return b !== 18 && b !== 19 && !(b === 51 && c === 100);
  return !(a === 203 && b === 0 && c === 113);
}

async function checkedAddress(url) {
  const { address } = await dns.lookup(url.hostname, 4);
  if (!isPublic(address)) throw new Error("The feed must be on the public internet");
  return address;
}

function request(url, host) {
  return new Promise((resolve, reject) => {
    const client = CLIENTS[url.protocol];
    if (!client) throw new Error("Feeds must use http or https");
    const options = {
      host,
      port: url.port || undefined,
      path: url.pathname + url.search,
      headers: { host: url.host, accept: "application/rss+xml, application/atom+xml" },
      signal: AbortSignal.timeout(8000),
    };
    client.get(options, resolve).on("error", reject);
  });
}

async function fetchFeed(feedUrl) {
  let url = new URL(feedUrl);
  let host = await checkedAddress(url);
  for (let hop = 0; hop < 5; hop += 1) {
    const response = await request(url, host);
    if (response.statusCode === 200) {
      let xml = "";
      for await (const chunk of response.setEncoding("utf8")) xml += chunk;
      return xml;
    }
    response.resume();
    if (!response.headers.location) throw new Error(`HTTP ${response.statusCode}`);
    url = new URL(response.headers.location, url);
    host = await checkedAddress(url);
  }
  throw new Error("Too many redirects");
}

module.exports = { fetchFeed };
