// Lists a Streamable HTTP server. The result is a JSON array of the server's own replies, as it
// wrote them: they are parsed here only to find the next page, and judged only by the core.

import {
  CAPABILITIES,
  CLIENT_INFO,
  Connection,
  Failure,
  INVALID_PARAMS,
  LEGACY,
  MODERN,
  PATIENCE_SECONDS,
  SKILLS,
  TOTAL_SECONDS,
  isObject,
} from "./connection.js";
import { PLACEHOLDER, httpUrl, saveCommand } from "./save-command.js";

const MODERN_ERRORS = [-32020, -32021, -32022];
const MAX_PAGES = 1000;
const LISTS = [
  { method: "tools/list", key: "tools", capability: "tools" },
  { method: "prompts/list", key: "prompts", capability: "prompts" },
  { method: "resources/list", key: "resources", capability: "resources" },
  { method: "resources/templates/list", key: "resourceTemplates", capability: "resources" },
];
// Only the legacy era has a tool's `execution`, so it is no difference between the eras.
const STANDARD_EXECUTION = /^{"taskSupport":"(forbidden|optional|required)"}$/;
const UNREAD_SKILLS =
  "The server also serves skills, which were not read. To scan them too, run `frisk scan URL` in " +
  "a terminal.";
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/**
 * Return the `text` of the replies for the core to scan, and the `gaps`: a sentence or two for each
 * thing that could not be read. `onProgress` is given a short sentence for each step.
 *
 * Rejects with the signal's reason if it is aborted. Otherwise an error has a `message`, which
 * quotes nothing from the server. If a terminal could do better, it has a `command` that saves the
 * list, and `notes` on how to use that.
 */
export async function fetchListing(url, { token, signal, onProgress } = {}) {
  token = (token ?? "").trim().replace(/^Bearer\s+/i, "");
  try {
    const deadline = AbortSignal.timeout(TOTAL_SECONDS * 1000);
    const listing = await listEras({
      url: checkedUrl(url, token),
      token,
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      onProgress: onProgress ?? (() => {}),
      bytes: 0,
      lastId: 0,
    });
    signal?.throwIfAborted();
    return listing;
  } catch (cause) {
    signal?.throwIfAborted();
    const instead = cause.isSameInTerminal ? {} : saveCommand(url, token);
    throw Object.assign(new Error(cause.message), instead);
  }
}

/** The listing as one text, in which each gap is a JSON-RPC error, so that no copy of it passes. */
export function withGaps({ text, gaps }) {
  return text + gaps.map((message) => `${JSON.stringify({ error: { message } })}\n`).join("");
}

function checkedUrl(text, token) {
  const url = httpUrl(text);
  const refuse = (message, kind = "mistake") => {
    throw new Failure(kind, message);
  };
  if (!url) refuse("Give the server's whole URL, starting with https:// or http://.");
  if (url.username || url.password) {
    refuse("Take the user name and password out of the URL, and use the token field.");
  }
  if (/[^ -~]/.test(token)) refuse("The token holds a character that HTTP can't send.");
  const loopback = /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol === "http:" && !loopback) {
    if (location.protocol === "https:") {
      const problem = "A page on https can't call a plain http server (mixed content).";
      refuse(`${problem} Use its https URL.`, "blocked");
    }
    if (token) refuse("The token would travel unencrypted. Use the server's https URL.");
  }
  return url;
}

/** One server may show each protocol era different definitions, so both are asked. */
async function listEras(server) {
  const listing = new Listing();
  const failures = [];
  let opened = false;
  for (const open of [openModern, openLegacy]) {
    const connection = new Connection(server);
    try {
      server.onProgress("Connecting to the server");
      const greeting = await open(connection, listing);
      if (!greeting) continue;
      opened = true;
      await listing.gather(connection, greeting);
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      failures.push(failure);
      if (failure.kind === "fatal") break;
    } finally {
      connection.close();
    }
  }
  if (!opened) throw failures.find((failure) => failure.kind === "fatal") ?? failures[0];
  for (const failure of failures) listing.miss(failure);
  return listing.finish(server.token);
}

/** Return the greeting, or null if the server shows no sign of the modern era. */
async function openModern(connection) {
  const discover = (options) =>
    connection.request("server/discover", {}, { patience: PATIENCE_SECONDS, ...options });
  connection.protocol = MODERN;
  let blocked = null;
  try {
    const greeting = await discover().catch((failure) => {
      if (failure.kind !== "blocked") throw failure;
      // An older server's CORS rules don't know this header. A modern server will ask for it.
      blocked = failure;
      return discover({ nameMethod: false });
    });
    const versions = greeting.result?.supportedVersions;
    if (!Array.isArray(versions) || !versions.includes(MODERN)) return null;
    return greeting;
  } catch (failure) {
    const offered = failure.error?.data?.supported;
    const onlyLegacy = Array.isArray(offered) && offered.every((v) => LEGACY.includes(v));
    if (MODERN_ERRORS.includes(failure.error?.code) && !onlyLegacy) {
      if (!blocked) throw failure;
      throw new Failure("blocked", "The server's CORS rules don't allow the Mcp-Method header.");
    }
    if (failure.kind === "fatal" || failure.transient) throw failure;
    return null;
  }
}

/** Return the greeting, or null if a server that has been listed already is only modern. */
async function openLegacy(connection, listing) {
  const versions = listing.greeting?.result.supportedVersions;
  const optional = versions && !versions.some((version) => LEGACY.includes(version));
  const patience = optional ? PATIENCE_SECONDS : undefined;
  for (const protocolVersion of LEGACY) {
    let greeting;
    try {
      const params = { protocolVersion, capabilities: CAPABILITIES, clientInfo: CLIENT_INFO };
      greeting = await connection.request("initialize", params, { patience });
    } catch (failure) {
      const { data, message } = failure.error ?? {};
      const aboutVersion = Array.isArray(data?.supported)
        ? data.supported.some((version) => LEGACY.includes(version))
        : typeof message === "string" && /version/i.test(message);
      if (aboutVersion && protocolVersion !== LEGACY.at(-1)) continue;
      if (failure.kind === "fatal" || failure.transient) throw failure;
      if (optional) return null;
      throw failure.kind === "refused" && !failure.isSameInTerminal ? notMcp(failure.message) : failure;
    }
    if (!isObject(greeting.result)) throw notMcp("Its reply to initialize is not an object.");
    const chosen = greeting.result.protocolVersion;
    connection.protocol = LEGACY.includes(chosen) ? chosen : protocolVersion;
    await connection.tell({ method: "notifications/initialized" });
    return greeting;
  }
}

function notMcp(detail) {
  return new Failure(
    "refused",
    `This does not look like an MCP server. ${detail} Check the path, which is often /mcp. ` +
      "Only the command line reads the older HTTP+SSE transport, batches and resumed streams.",
  );
}

class Listing {
  greeting = null;
  // For each reason why something was not read: the status that came with it, and where.
  #gaps = new Map();
  #replies = [];
  #count = 0;
  #firstEra = new Set();

  miss({ message, status }, place) {
    if (!this.#gaps.has(message)) this.#gaps.set(message, { status, places: new Set() });
    if (place) this.#gaps.get(message).places.add(place);
  }

  async gather(connection, greeting) {
    const repeat = this.greeting !== null;
    this.greeting ??= greeting;
    // Where two greetings differ the core prefers the last, so the newer era's goes last.
    const replies = [greeting.raw];
    try {
      for (const list of LISTS) {
        const advertised = greeting.result.capabilities?.[list.capability] != null;
        await this.#gatherList(connection, list, advertised, (page) => {
          this.#count += page.result[list.key]?.length ?? 0;
          replies.push(this.#withoutRepeats(page.raw, list.key, repeat));
        });
      }
    } finally {
      this.#replies.unshift(...replies);
      for (const message of connection.doubts) this.miss({ message });
      if (greeting.result.capabilities?.extensions?.[SKILLS] != null) {
        this.miss({ message: UNREAD_SKILLS });
      }
    }
  }

  async #gatherList(connection, { method, key }, advertised, keep) {
    const expected = advertised || key === "tools";
    const patience = expected ? undefined : PATIENCE_SECONDS;
    const cursors = [];
    const pages = [];
    const contentOf = ({ raw, result }) =>
      JSON.stringify([entrySpans(raw, key).map((span) => raw.slice(...span)), result]);
    const gap = (message, status) =>
      this.miss({ message, status }, cursors.length ? `page ${cursors.length + 1} of ${method}` : method);
    // The core counts a list as complete only if its last page has no cursor, so add such a page.
    const result = { [key]: [] };
    const end = () => keep({ raw: JSON.stringify({ jsonrpc: "2.0", result }), result });
    for (let params = {}; ; ) {
      connection.server.onProgress(`Reading ${method}, page ${cursors.length + 1}`);
      // An empty cursor is valid, but many servers mean "the end" by it, and start over or refuse.
      const mayBeOver = params.cursor === "";
      let page;
      try {
        page = await connection.request(method, params, cursors.length ? {} : { patience });
      } catch (failure) {
        if (!(failure instanceof Failure) || failure.kind === "fatal") throw failure;
        if (mayBeOver && failure.error?.code === INVALID_PARAMS) return end();
        // Many servers declare resources and have no templates.
        const mayLack = !advertised || key === "resourceTemplates";
        const absent = failure.unsupported ? mayLack : !expected && !failure.transient;
        if (cursors.length || !absent) gap(failure.message, failure.status);
        return;
      }
      if (!page.result && !expected && !cursors.length) return;
      if (mayBeOver && pages.map(contentOf).includes(contentOf(page))) return end();
      pages.push(page);
      keep({ raw: page.raw, result: page.result ?? {} });
      const entries = page.result?.[key];
      const unfinished = page.result?.resultType === "input_required";
      const needed = (advertised || cursors.length) && entries !== null;
      if (unfinished || (needed && !Array.isArray(entries))) return gap("The reply holds no list.");
      const cursor = page.result?.nextCursor ?? null;
      if (cursor === null) return;
      if (typeof cursor === "object") return gap("The cursor is not a string.");
      // An empty cursor may lead to one more page, which then ends on it too.
      const repeats = cursors.filter((seen) => seen === cursor).length > (cursor === "" ? 1 : 0);
      if (repeats) return gap("The server repeats a cursor, so the list never ends.");
      if (cursors.length + 1 >= MAX_PAGES) return gap("The list goes on past the limit on pages.");
      cursors.push(cursor);
      params = { cursor };
    }
  }

  /** Cut what the first era showed too, which the core would take for two tools of one name. */
  #withoutRepeats(raw, key, repeat) {
    const spans = entrySpans(raw, key);
    const entries = spans.map(([from, to]) => raw.slice(from, to));
    if (!repeat) {
      for (const entry of entries) this.#firstEra.add(key + identity(entry));
      return raw;
    }
    const fresh = entries.filter((entry) => !this.#firstEra.has(key + identity(entry)));
    if (fresh.length === entries.length) return raw;
    return raw.slice(0, spans[0][0]) + fresh.join(",") + raw.slice(spans.at(-1)[1]);
  }

  finish(token) {
    const gaps = [...this.#gaps].map(([message, { places }]) =>
      places.size ? `Could not read ${[...places].join(", ")}. ${message}` : message,
    );
    if (!this.#count && gaps.length) {
      const [{ status }] = this.#gaps.values();
      throw new Failure("fatal", `Nothing was listed. ${gaps.join(" ")}`, { status });
    }
    let replies = this.#replies;
    // An echoed token must not reach a report. A short one could be part of any word.
    const echo = JSON.stringify(token).slice(1, -1);
    if (token.length >= 8 && replies.some((raw) => raw.includes(echo))) {
      replies = replies.map((raw) => raw.replaceAll(echo, PLACEHOLDER));
      gaps.push("The server repeats the token, which was removed before scanning.");
    }
    return { text: `[\n${replies.join(",\n")}\n]\n`, gaps };
  }
}

/** Where each entry of the first `result[key]` array stands in a reply that is valid JSON. */
function entrySpans(raw, key) {
  const spans = [];
  const path = [];
  let name = null;
  let string = null;
  let from = null;
  for (const { 0: token, index } of raw.matchAll(`${JSON_STRING.source}|[[\\]{}:,]`)) {
    const inList = from !== null && path.length === 3;
    if (inList && (token === "," || token === "]")) {
      if (raw.slice(from, index).trim()) spans.push([from, index]);
      if (token === "]") break;
      from = index + 1;
    } else if (token === "[" || token === "{") {
      path.push(name);
      name = null;
      const found = path.length === 3 && path[1] === "result" && path[2] === key;
      if (found && token === "[") from = index + 1;
    } else if (token === "]" || token === "}") path.pop();
    else if (token === ":") name = path.length < 3 ? JSON.parse(string) : null;
    else if (token === ",") name = null;
    else string = token;
  }
  return spans;
}

/** Equal for equal JSON in any order of keys. An entry that repeats a key equals only its text. */
function identity(raw) {
  const sorted = (_, value) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const strings = (text) => text.match(JSON_STRING)?.length;
  try {
    const entry = JSON.parse(raw);
    if (strings(JSON.stringify(entry)) !== strings(raw)) return raw;
    if (STANDARD_EXECUTION.test(JSON.stringify(entry?.execution))) delete entry.execution;
    return JSON.stringify(entry, sorted);
  } catch {
    return raw; // Nested deeper than the stack allows.
  }
}
