// A text area that also takes a file, by drop or by choice, and points at a mistake.

import { byId, el, excerpt, number, sentence } from "./dom.js";

// Laying out more than this in a text area stalls the page, so it is held without being shown.
const MAX_SHOWN = 200_000;

export class Editor {
  #held = null;

  constructor(id, onFile = () => {}) {
    this.area = byId(id);
    this.note = byId(`${id}-note`);
    this.error = byId(`${id}-error`);
    this.placeholder = this.area.placeholder;
    const chooser = byId(`${id}-file`);
    const take = async (file) => file && (await this.#load(file)) && onFile();
    chooser.addEventListener("change", async () => {
      await take(chooser.files[0]);
      chooser.value = "";
    });
    this.area.addEventListener("input", () => this.#hold(null, ""));
    this.area.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.area.form.requestSubmit();
    });
    this.area.addEventListener("paste", (event) => {
      const text = event.clipboardData.getData("text");
      if (text.length <= MAX_SHOWN) return;
      event.preventDefault();
      this.set(text);
    });
    const zone = this.area.closest(".editor");
    zone.addEventListener("dragover", () => zone.classList.add("over"));
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", (event) => {
      zone.classList.remove("over");
      take(event.dataTransfer.files[0]);
    });
  }

  /** Text, or the bytes of a file that has not been edited. */
  get source() {
    return this.#held ?? this.area.value;
  }

  set(text) {
    const isLong = text.length > MAX_SHOWN;
    this.area.value = isLong ? "" : text;
    this.area.scrollTo(0, 0);
    this.#hold(isLong ? text : null, isLong ? `${number(text.length)} characters` : "");
  }

  showError({ message, line, column, excerpt: parts }) {
    const place = parts && el("div.at-line", el("span", `${line}`), excerpt(parts));
    this.error.replaceChildren(el("div", el("p", sentence(message)), place));
    this.area.setAttribute("aria-invalid", "true");
    this.area.focus();
    const lines = this.area.value.split("\n");
    if (!line || line > lines.length) return;
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    // Python counts code points, and a text area UTF-16 units.
    const at = start + [...lines[line - 1]].slice(0, column - 1).join("").length;
    this.area.setSelectionRange(at, at + 1);
    this.area.scrollTop = (line - 3) * parseFloat(getComputedStyle(this.area).lineHeight);
  }

  clearError() {
    this.error.replaceChildren();
    this.area.removeAttribute("aria-invalid");
  }

  async #load(file) {
    let bytes;
    try {
      bytes = new Uint8Array(await file.arrayBuffer());
    } catch {
      this.showError({ message: `The browser could not read ${file.name}. Choose a JSON file.` });
      return false;
    }
    const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
    this.area.value = bytes.length > MAX_SHOWN ? "" : new TextDecoder(encoding).decode(bytes);
    this.#hold(bytes, `${file.name} · ${number(bytes.length)} bytes`);
    return true;
  }

  #hold(source, note) {
    this.#held = source;
    this.note.textContent = note;
    this.area.placeholder =
      source?.length > MAX_SHOWN
        ? "Loaded, but too long to show here.\nPaste or type to replace it."
        : this.placeholder;
    this.clearError();
  }
}
