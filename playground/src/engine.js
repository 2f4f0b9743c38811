// The page's side of the worker: it starts it, passes calls to it, and stops it to cancel.

export class Engine {
  #worker;
  #calls = new Map();
  #lastId = 0;
  #onChange;

  /** `state` is loading, ready or failed; `onChange` is called when it or `progress` moves. */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#start();
  }

  /** Resolves with the result. Rejects with an Error that carries the bridge's details. */
  call(method, options = {}, ...sources) {
    if (this.state === "failed") this.restart();
    return new Promise((resolve, reject) => {
      const message = { id: ++this.#lastId, method, options, sources };
      this.#calls.set(message.id, { message, resolve, reject });
      if (this.state === "ready") this.#worker.postMessage(message);
    });
  }

  /** Python can't be interrupted without shared memory, so a running call costs a new worker. */
  cancel() {
    const isRunning = this.state === "ready" && this.#calls.size > 0;
    this.#rejectAll(new DOMException("Cancelled", "AbortError"));
    if (isRunning) this.restart();
  }

  restart() {
    this.#worker.terminate();
    this.#start();
    this.#onChange();
  }

  #start() {
    this.state = "loading";
    this.progress = { text: "Downloading Python", fraction: 0.02 };
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => worker === this.#worker && this.#receive(data);
    worker.onerror = (event) => this.#receive({ failed: event.message ?? "its worker did not load" });
    this.#worker = worker;
  }

  #receive({ id, result, error, progress, ready, failed }) {
    if (id) {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      if (error) call?.reject(Object.assign(new Error(), error));
      else call?.resolve(result);
      return;
    }
    if (progress) this.progress = progress;
    if (ready) {
      this.state = "ready";
      this.build = ready;
      for (const { message } of this.#calls.values()) this.#worker.postMessage(message);
    }
    if (failed !== undefined) {
      this.state = "failed";
      this.failure = `The scanner stopped: ${failed}`;
      this.#worker.terminate();
      this.#rejectAll(new Error(`${this.failure}. Nothing was judged.`));
    }
    this.#onChange();
  }

  #rejectAll(error) {
    for (const { reject } of this.#calls.values()) reject(error);
    this.#calls.clear();
  }
}
