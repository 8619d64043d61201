// Saves the editor's text. The page stays, so whatever goes wrong, the text is still in it.
import { Failure, askBeforeLeavingWhile, freshToken, send, tell } from "./sending.js";

const form = document.getElementById("editor");
const { name, text, save } = form.elements;
let saved = text.defaultValue;
let isBusy = false;

async function store(typed) {
  if (new Blob([typed]).size > Number(form.dataset.limit)) throw new Failure(`The editor takes files of up to ${form.dataset.limitInWords}.`);
  const body = new URLSearchParams({ name: name.value, text: typed, digest: form.dataset.digest });
  const answer = await send("POST", location.href, body, await freshToken());
  [saved, form.dataset.digest] = [typed, answer.digest];
  history.replaceState(null, "", answer.link);
  const heading = document.querySelector("h1");
  document.title = answer.name + document.title.slice(document.title.lastIndexOf(" · "));
  heading.textContent = answer.name;
  document.getElementById("read-only")?.remove();
  return answer.name;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isBusy) return;
  const typed = text.value;
  isBusy = true;
  tell("", "Saving…");
  try {
    const stored = await store(typed);
    if (text.value === typed) tell("done", `${stored} is saved.`);
    else tell("", `${stored} is saved, without what you have typed since.`);
  } catch (failure) {
    const advice = failure.isSignedOut || failure.isUnknown ? "" : " You can also save it under another name.";
    tell("problem", `${failure.isUnknown ? "It may not be saved" : "Not saved"}. ${failure.message} Your text is still here.${advice}`, failure.isSignedOut);
  }
  isBusy = false;
});

text.addEventListener("input", () => document.querySelector("#outcome .done")?.remove());

document.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});

askBeforeLeavingWhile(() => text.value !== saved);
save.disabled = false;
