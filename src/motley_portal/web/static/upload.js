// Uploads each file in a request of its own, so that each has its own result.
import { fetchWithKey } from "./key.js";
import { parsed } from "./live.js";
import { Failure, askBeforeLeavingWhile, freshToken, send, tell } from "./sending.js";

const AT_ONCE = 3;
// What a request costs beside its bytes, so that the bar moves with small files too.
const OVERHEAD = 2 ** 16;
const [form, chooser, start, stop, uploads, running, count, progress, results] = "upload files start stop uploads running count progress results"
  .split(" ")
  .map((id) => document.getElementById(id));
const counted = (number) => `${number.toLocaleString("en")} file${number === 1 ? "" : "s"}`;
const sending = new Set();
let isBusy = false;
// Why no further file is sent.
let halt = null;

async function uploadOne(file, token, replaces) {
  const request = new XMLHttpRequest();
  let sent = 0;
  request.upload.onprogress = ({ loaded }) => {
    progress.value += loaded - sent;
    sent = loaded;
  };
  // Once all of it is sent, only the answer can say whether it is stored.
  request.upload.onload = () => sending.delete(request);
  try {
    if (halt) throw halt;
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Failure("The browser cannot read it.")));
    if (halt) throw halt;
    if (file.size) sending.add(request);
    await send("PUT", `${form.action}&name=${encodeURIComponent(file.name)}${replaces ? "&replace" : ""}`, file, token, request);
  } catch (failure) {
    if (failure.isSignedOut) halt = failure;
    // nginx may cut the connection where the portal refuses a request without reading it.
    else if (failure.isUnknown) await freshToken().catch((cause) => (halt ??= cause));
    return failure;
  } finally {
    sending.delete(request);
    progress.value += file.size - sent + OVERHEAD;
  }
}

function record(file, failure) {
  const row = document.createElement("li");
  const verdict = failure?.isUnknown ? "may not be uploaded" : "is not uploaded";
  row.textContent = failure ? `${file.name} ${verdict}. ${failure.message}` : `${file.name} is uploaded.`;
  row.className = failure ? "error" : "";
  results.insertBefore(row, failure ? results.querySelector("li:not(.error)") : null);
}

async function uploadAll(files, replaces) {
  const token = await freshToken().catch((failure) => (halt = failure));
  const waiting = [...files];
  const failed = new DataTransfer();
  const showCount = () => (count.textContent = `${results.children.length.toLocaleString("en")} of ${counted(files.length)}`);
  showCount();
  const work = async () => {
    for (let file; (file = waiting.shift()); ) {
      const failure = await uploadOne(file, token, replaces);
      if (failure) failed.items.add(file);
      record(file, failure);
      showCount();
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return failed.files;
}

async function showEntries() {
  const fresh = parsed(await (await fetchWithKey(location.href)).text()).getElementById("entries");
  if (fresh) document.getElementById("entries").replaceWith(fresh);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isBusy) return;
  const files = [...chooser.files];
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  results.replaceChildren();
  uploads.hidden = bytes > Number(form.dataset.limit);
  if (uploads.hidden) return tell("problem", `That is too large, so nothing is uploaded. An upload may be ${form.dataset.limitInWords} in all.`);
  tell("", "");
  [isBusy, halt, running.hidden, chooser.disabled] = [true, null, false, true];
  [progress.max, progress.value] = [bytes + files.length * OVERHEAD, 0];
  const failed = await uploadAll(files, form.elements.replace.checked);
  await showEntries().catch(() => {});
  if (document.activeElement === stop) start.focus();
  [isBusy, running.hidden, chooser.disabled, chooser.files] = [false, true, false, failed];
  const summary = `Uploaded ${(files.length - failed.length).toLocaleString("en")} of ${counted(files.length)}.`;
  if (failed.length) tell("problem", `${summary} The rest stay chosen, for another try.${form.elements.replace.checked ? "" : " To replace a file, tick Replace."}`, halt?.isSignedOut);
  else tell("done", summary);
});

stop.addEventListener("click", () => {
  halt ??= new Failure("It was stopped.");
  for (const request of sending) request.abort();
});

askBeforeLeavingWhile(() => isBusy);
