// A text area that also takes a file, by drop or by choice, and points at a mistake. Whatever of
// the visitor's it replaces is kept, because a browser's undo does not bring that back.

import { byId, el, excerpt, number, prose } from "./dom.js";

// Laying out more than this in a text area stalls the page, so it is held without being shown.
const MAX_SHOWN = 200_000;

export class Editor {
  #held = null;
  // A browser may fill the box again after a reload, and that text is the visitor's.
  #isOwn = true;
  #replaced = [];
  #onChange;

  constructor(id, { onChange, onFile = () => {} }) {
    this.#onChange = onChange;
    this.restorer = byId(`${id}-restore`);
    this.restorer.addEventListener("click", () => this.#restore());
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
    this.area.addEventListener("input", () => {
      if (this.#held?.length > MAX_SHOWN) this.#keep({ ...this.#content, shown: "" });
      this.#hold({ held: null, note: "", isOwn: true });
    });
    this.area.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.area.form.requestSubmit();
    });
    this.area.addEventListener("paste", (event) => {
      const text = event.clipboardData.getData("text");
      if (text.length <= MAX_SHOWN) return;
      event.preventDefault();
      this.set(text, { isOwn: true });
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

  /** Text that is not the visitor's own, such as an example, is not kept when it is replaced. */
  set(text, { isOwn = false } = {}) {
    const note = `${number(text.length)} characters`;
    if (text.length > MAX_SHOWN) this.#replace({ shown: "", held: text, note, isOwn });
    else this.#replace({ shown: text, held: null, note: "", isOwn });
  }

  showError({ message, line, column, excerpt: parts }) {
    const place = parts && el("div.at-line", el("span", `${line}`), excerpt(parts));
    this.error.replaceChildren(el("div", el("p", prose(message)), place));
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
      this.showError({ message: `The browser could not read ${file.name}. Choose it again.` });
      return false;
    }
    const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
    const shown = bytes.length > MAX_SHOWN ? "" : new TextDecoder(encoding).decode(bytes);
    const note = `${file.name} · ${number(bytes.length)} bytes`;
    this.#replace({ shown, held: bytes, note, isOwn: true });
    return true;
  }

  get #content() {
    const note = this.note.textContent;
    return { shown: this.area.value, held: this.#held, note, isOwn: this.#isOwn };
  }

  #keep(content, { asOldest = false } = {}) {
    if (!content.isOwn || !(content.held ?? content.shown).length) return;
    this.#replaced[asOldest ? "unshift" : "push"](content);
  }

  #replace(content, options) {
    this.#keep(this.#content, options);
    this.area.value = content.shown;
    this.area.scrollTo(0, 0);
    this.#hold(content);
  }

  /** What is here now goes to the back of the queue, so that each click brings an older text. */
  #restore() {
    this.#replace(this.#replaced.pop(), { asOldest: true });
    this.area.focus();
  }

  #hold({ held, note, isOwn }) {
    this.#held = held;
    this.#isOwn = isOwn;
    this.note.textContent = note;
    this.restorer.hidden = !this.#replaced.length;
    this.area.placeholder =
      held?.length > MAX_SHOWN
        ? "Loaded, but too long to show here.\nPaste or type to replace it."
        : this.placeholder;
    this.clearError();
    this.#onChange();
  }
}
