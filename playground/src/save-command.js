// The command that saves a server's list from a terminal. It holds nothing that looks like a key,
// because a command ends up in a shell's history.

export const PLACEHOLDER = "REDACTED";
const SECRET_NAME = /key|token|secret|pass|pwd|auth|sig|cred|session|code|jwt|bearer|^(k|t|pat)$/i;

export function httpUrl(text) {
  const url = URL.canParse(text) ? new URL(text) : null;
  return ["http:", "https:"].includes(url?.protocol) ? url : null;
}

/** Return the `command`, and `notes` on what must be done before it is run. */
export function saveCommand(text, token) {
  const url = httpUrl(text);
  const whole = url.pathname + url.search;
  // Hosted servers put keys in the query, or in a long part of the path.
  const path = url.pathname.replace(/[^/]+/g, unlessRandom);
  const query = url.search.replace(/([?&])(?:([^&=]*)=)?([^&]*)/g, (_, mark, name, value) => {
    if (name === undefined) return mark + unlessRandom(value);
    return `${mark}${name}=${value && SECRET_NAME.test(name) ? PLACEHOLDER : unlessRandom(value)}`;
  });
  const rest = token ? (path + query).replaceAll(token, PLACEHOLDER) : path + query;
  let target = url.origin + rest;
  if (/[^\w:/.-]/.test(target)) target = `'${target.replaceAll("'", "%27")}'`;
  const notes = [
    rest !== whole &&
      `${PLACEHOLDER} stands for a part of your URL that looks like a key. Put that part back first.`,
    token && "Set FRISK_AUTH_TOKEN to your token first.",
  ];
  return { command: `frisk scan --no-lock --save tools.json ${target}`, notes: notes.filter(Boolean) };
}

const unlessRandom = (part) => (part.length < 16 || /^[a-z_.,-]+$/.test(part) ? part : PLACEHOLDER);
