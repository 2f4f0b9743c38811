const dns = require("node:dns/promises");
const http = require("node:http");
const https = require("node:https");
const net = require("node:net");

const reserved = new net.BlockList();
for (const range of [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
]) {
  const [network, bits] = range.split("/");
  reserved.addSubnet(network, Number(bits));
}

// One GET over IPv4, sent to the very address that was checked. Redirects are not followed.
async function getPublic(url) {
  const { address } = await dns.lookup(url.hostname, { family: 4 });
  if (!net.isIPv4(address) || reserved.check(address)) {
    throw new Error("Private addresses are not allowed");
  }
  const options = {
    host: address,
    port: url.port || undefined,
    path: url.pathname + url.search,
    headers: { host: url.host },
    signal: AbortSignal.timeout(8000),
  };
  const response = await new Promise((resolve, reject) => {
    (url.protocol === "https:" ? https : http).get(options, resolve).on("error", reject);
  });
  let body = "";
  for await (const chunk of response.setEncoding("utf8")) {
    body += chunk;
    if (body.length > 500000) break;
  }
  return { status: response.statusCode, body };
}

module.exports = { getPublic };
