// Reads server-sent events.

/** For each chunk of an event stream, the data of the events that it completes. */
export async function* eventData(chunks) {
  let partial = "";
  let afterReturn = false;
  let data = [];
  let type = "";
  for await (const chunk of chunks) {
    const lines = chunk.slice(afterReturn && chunk[0] === "\n" ? 1 : 0).split(/\r\n|\r|\n/);
    afterReturn = chunk.endsWith("\r");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    const events = [];
    for (const line of lines) {
      if (line.startsWith("data:")) data.push(line.slice(5));
      if (line.startsWith("event:")) type = line.slice(6).trim();
      if (line) continue;
      if (type === "endpoint") return; // An HTTP+SSE server, whose stream never ends.
      // Clients skip events of other types, so a reply in one would be a decoy.
      if (type === "" || type === "message") events.push(data.join("\n"));
      [data, type] = [[], ""];
    }
    yield events;
  }
}
