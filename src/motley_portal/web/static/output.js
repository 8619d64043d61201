// Follows a job's output, and keeps only its end.
import { fetchWithKey } from "./key.js";
import { pause } from "./live.js";

const MOST_CHARACTERS = 300_000;
const pane = document.getElementById("output");
let decoder = new TextDecoder();
let offset = 0;

async function readOn() {
  const response = await fetchWithKey(`${pane.dataset.source}?offset=${offset}`);
  if (!response.ok || response.redirected) return;
  const [start, bytes] = [Number(response.headers.get("X-Start")), await response.arrayBuffer()];
  if (start === offset && !bytes.byteLength) return;
  let text = pane.textContent;
  if (start !== offset) [text, decoder] = [start ? "[Earlier output is left out here.]\n" : "", new TextDecoder()];
  const isAtEnd = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 20;
  text = (text + decoder.decode(bytes, { stream: true })).slice(-MOST_CHARACTERS);
  // Colours and cursor movements are for terminals.
  pane.textContent = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");
  if (isAtEnd) pane.scrollTop = pane.scrollHeight;
  offset = start + bytes.byteLength;
}

// A shared file system may show the last lines a little after the job's end.
for (let left = 3; left > 0; await pause(2)) {
  if (document.hidden) continue;
  await readOn().catch(() => {});
  if (!document.getElementById("job").dataset.live) left -= 1;
}
