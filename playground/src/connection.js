// Requests and replies over Streamable HTTP.

import { eventData } from "./event-stream.js";

export const MODERN = "2026-07-28";
export const LEGACY = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
export const SKILLS = "io.modelcontextprotocol/skills";
const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;
// Half of what the core reads, which leaves room for the frame around the replies.
const MAX_BYTES = 32 * 1024 * 1024;
export const TOTAL_SECONDS = 60;
// For requests that a server may fairly ignore.
export const PATIENCE_SECONDS = 5;
// How long a stream that stays open after its reply is watched for a second one.
const LINGER_MS = 200;

// The command line's own introduction, so that a server shows both the same definitions.
export const CLIENT_INFO = { name: "mcp", version: "0.1.0" };
export const CAPABILITIES = {
  roots: { listChanged: true },
  sampling: { tools: {} },
  elicitation: { form: {}, url: {} },
  extensions: {
    "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] },
    [SKILLS]: {},
  },
};
const ANSWERS = new Map([
  ["ping", { result: {} }],
  ["roots/list", { result: { roots: [] } }],
  ["elicitation/create", { result: { action: "decline" } }],
  ["sampling/createMessage", { error: { code: -1, message: "User rejected the request" } }],
]);

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `kind` is mistake, blocked, silent, refused, or fatal when nothing else is worth trying. */
export class Failure extends Error {
  constructor(kind, message, { status, error } = {}) {
    super(message);
    Object.assign(this, { kind, status, error });
  }

  get unsupported() {
    return this.error?.code === METHOD_NOT_FOUND || [404, 405, 501].includes(this.status);
  }

  get transient() {
    return this.status === 429 || this.status > 501;
  }

  /** A terminal is no way round a mistake, a missing token, or a busy or broken server. */
  get isSameInTerminal() {
    return this.kind === "mistake" || [401, 500].includes(this.status) || this.transient;
  }
}

/** One conversation, in one era. */
export class Connection {
  protocol = null;
  // Reasons to think that the lists are not all that a client would be shown.
  doubts = new Set();
  #session = null;
  #listed = new Set();

  constructor(server) {
    this.server = server;
  }

  /** Return the reply's `raw` text and its `result`, or throw a `Failure`. */
  async request(method, params, { patience, nameMethod = true } = {}) {
    const id = ++this.server.lastId;
    const headers = {};
    if (this.protocol === MODERN) {
      if (nameMethod) headers["Mcp-Method"] = method;
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
        "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
      };
      params = { ...params, _meta };
    }
    const signal = this.#signal(patience);
    try {
      const response = await this.#post({ id, method, params }, headers, signal);
      this.#checkAccess(response);
      if (method === "initialize") this.#session = response.headers.get("Mcp-Session-Id");
      const reply = await this.#readReply(response, id, method.split("/")[0]);
      if (!response.ok || !reply || reply.error != null) throw this.#refusal(response, reply);
      return reply;
    } catch (cause) {
      if (cause instanceof Failure) throw cause;
      if (this.server.signal.aborted) {
        throw new Failure("fatal", `The server did not finish within ${TOTAL_SECONDS} seconds.`);
      }
      if (signal.aborted) throw new Failure("silent", "The server did not answer.");
      throw new Failure(
        "blocked",
        "The browser could not read the server. Either the server does not allow requests from " +
          "this page (CORS), or the network blocked the connection, or nothing is listening. " +
          "Browsers don't say which.",
      );
    }
  }

  /** Send what needs no reply. If it is lost, the next request shows that. */
  async tell(message) {
    await this.#post(message, {}, this.#signal(PATIENCE_SECONDS)).catch(() => {});
  }

  close() {
    if (!this.#session) return;
    this.#fetch("DELETE", {}, AbortSignal.timeout(PATIENCE_SECONDS * 1000)).catch(() => {});
  }

  #signal(seconds) {
    const { signal } = this.server;
    return seconds ? AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]) : signal;
  }

  #post(message, headers, signal) {
    const accept = "application/json, text/event-stream";
    headers = { ...headers, Accept: accept, "Content-Type": "application/json" };
    return this.#fetch("POST", headers, signal, JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  #fetch(method, headers, signal, body) {
    const { url, token } = this.server;
    if (token) headers.Authorization = `Bearer ${token}`;
    if (this.protocol) headers["MCP-Protocol-Version"] = this.protocol;
    if (this.#session) headers["Mcp-Session-Id"] = this.#session;
    return fetch(url, {
      method,
      headers,
      body,
      signal,
      redirect: "manual",
      credentials: "omit",
      referrerPolicy: "no-referrer",
      cache: "no-store",
    });
  }

  #checkAccess({ type, status }) {
    if (type === "opaqueredirect") {
      const advice = "Give the final URL; often only a slash at the end differs.";
      throw new Failure("fatal", `The server redirects, which is never followed here. ${advice}`);
    }
    if (status !== 401 && status !== 403) return;
    const problem = this.server.token ? "refused the token" : "needs a token";
    const origin = status === 403 ? ", or does not accept this page's origin" : "";
    const advice = this.server.token
      ? "Check that the one under Bearer token is whole, is for this server and has not expired."
      : "Put one under Bearer token, and connect again. This page can't sign in with OAuth.";
    const message = `The server ${problem}${origin} (HTTP ${status}). ${advice}`;
    throw new Failure("fatal", message, { status });
  }

  #refusal({ status, ok }, reply) {
    const error = reply?.error;
    let message = `The server answered HTTP ${status}${ok ? " with no MCP reply" : ""}.`;
    if (Number.isInteger(error?.code)) {
      message = `The server answered ${ok ? "" : `HTTP ${status} `}with JSON-RPC error ${error.code}.`;
    }
    if (status === 429) message += " It is limiting requests. Wait a minute, and connect again.";
    else if (status === 500 || status > 501 || error?.code === INTERNAL_ERROR) {
      message += " It is down or has a fault. Connect again later, or tell whoever runs it.";
    }
    if (status === 400 && LEGACY.includes(this.protocol) && !this.#session) {
      message += " If it uses sessions, its CORS rules must expose the Mcp-Session-Id header.";
    }
    return new Failure("refused", message, { status, error });
  }

  async #readReply(response, id, topic) {
    const stream = /^\s*text\/event-stream/i.test(response.headers.get("Content-Type"));
    const reader = response.body?.getReader();
    if (!reader) return null;
    const stop = () => reader.cancel().catch(() => {});
    const chunks = this.#chunks(reader, stop);
    let reply = null;
    for await (const batch of stream ? eventData(chunks) : wholeBody(chunks)) {
      for (const raw of batch) {
        const message = parseObject(raw);
        if (!message) continue;
        if ("result" in message || "error" in message) {
          if (String(message.id) !== String(id) && (response.ok || reply)) continue;
          if (reply) this.doubts.add("The server gave one request two replies.");
          else setTimeout(stop, LINGER_MS);
          reply ??= { raw, result: message.result, error: message.error };
          if (response.ok) this.#listed.add(topic);
        } else if (typeof message.method === "string") await this.#serve(message);
      }
    }
    return reply;
  }

  async #serve({ id, method }) {
    const changed = /^notifications\/(\w+)\/list_changed$/.exec(method)?.[1];
    if (this.#listed.has(changed)) this.doubts.add(`The ${changed} changed after being listed.`);
    if (id === undefined) return;
    const unknown = { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
    await this.tell({ id, ...(ANSWERS.get(method) ?? unknown) });
  }

  async *#chunks(reader, stop) {
    const decoder = new TextDecoder();
    try {
      for (let chunk; !(chunk = await reader.read()).done; ) {
        this.server.bytes += chunk.value.length;
        if (this.server.bytes > MAX_BYTES) {
          throw new Failure("fatal", `The server sent more than ${MAX_BYTES >> 20} MiB.`);
        }
        yield decoder.decode(chunk.value, { stream: true });
      }
    } finally {
      stop();
    }
  }
}

function parseObject(raw) {
  try {
    const value = JSON.parse(raw);
    return isObject(value) ? value : null;
  } catch {
    return null;
  }
}

async function* wholeBody(chunks) {
  let text = "";
  for await (const chunk of chunks) text += chunk;
  yield [text];
}
