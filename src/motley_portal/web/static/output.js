// Follows each of a job's streams, and keeps only its end.
import { fetchWithKey } from "./key.js";
import { parsed, pause } from "./live.js";
import { Terminal } from "./terminal.js";

const MOST_CHARACTERS = 300_000;
const isOver = () => !document.getElementById("job").dataset.live;

async function follow(pane) {
  let [terminal, decoder, offset] = [new Terminal(MOST_CHARACTERS), new TextDecoder(), 0];

  async function readOn() {
    const response = await fetchWithKey(`${pane.dataset.source}&offset=${offset}`);
    if (response.redirected) return;
    const isAwaited = response.ok || (response.status === 404 && !isOver());
    const trouble = isAwaited ? "" : parsed(await response.text()).getElementById("error")?.textContent;
    pane.dataset.empty = trouble || (isOver() ? "No output." : "No output yet.");
    if (!response.ok) return;
    const [start, bytes] = [Number(response.headers.get("X-Start")), await response.arrayBuffer()];
    if (start === offset && !bytes.byteLength) return;
    if (start !== offset) {
      [terminal, decoder] = [new Terminal(MOST_CHARACTERS), new TextDecoder()];
      if (start) terminal.write("[Earlier output is left out here.]\n");
    }
    const isAtEnd = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 20;
    terminal.write(decoder.decode(bytes, { stream: true }));
    pane.textContent = terminal.toString();
    if (isAtEnd) pane.scrollTop = pane.scrollHeight;
    offset = start + bytes.byteLength;
  }

  // A shared file system may show the last lines a little after the job's end.
  for (let left = 3; left > 0; await pause(2)) {
    if (document.hidden) continue;
    await readOn().catch(() => {});
    if (isOver()) left -= 1;
  }
}

document.querySelectorAll("pre.stream").forEach(follow);
