// Every element is made here, and every string becomes text, never markup.

export const byId = (id) => document.getElementById(id);

/** `el("p.soft", "text", child)`. Empty children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat().filter(Boolean)) {
    if (child instanceof Node) element.append(child);
    else element.appendChild(document.createTextNode("")).textContent = child;
  }
  return element;
}

export const badge = (label, tone = label) => el(`span.badge.${tone.toLowerCase()}`, label);
export const number = (count) => count.toLocaleString("en");
export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
/** A sentence in which what stands between backticks is set as code. */
export const prose = (text) =>
  sentence(text).split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", part) : part));
export const excerpt = ([before, marked, after]) => el("pre", before, el("mark", marked || " "), after);
