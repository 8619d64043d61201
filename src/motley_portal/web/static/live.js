// Keeps each part of the page that has data-live as the server would write it now.
import { isAskingIn } from "./confirm.js";
import { fetchWithKey } from "./key.js";

export const pause = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
export const parsed = (text) => new DOMParser().parseFromString(text, "text/html");

function tell(message) {
  const trouble = document.getElementById("trouble");
  if (trouble.textContent !== message) trouble.textContent = message;
  trouble.hidden = !message;
}

// Someone types there, has text selected, or is answering a question.
const isInUse = (part) =>
  isAskingIn(part) ||
  [...part.querySelectorAll("input")].some((input) => input === document.activeElement || input.value !== input.defaultValue) ||
  (!getSelection().isCollapsed && getSelection().containsNode(part, true));

function replace(part, fresh) {
  if (!fresh || fresh.isEqualNode(part) || isInUse(part)) return;
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll(focused.tagName)].find((each) => each.isEqualNode(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetchWithKey(location.href);
  if (response.redirected) return location.reload();
  const page = parsed(await response.text());
  tell(response.ok ? "" : (page.getElementById("error")?.textContent ?? "The portal is not answering."));
  for (const part of document.querySelectorAll("[data-live]")) replace(part, page.getElementById(part.id));
}

(async () => {
  for (let part; (part = document.querySelector("[data-live]")); ) {
    await pause(part.dataset.live);
    if (!document.hidden) await refresh().catch(() => tell("The portal is not answering."));
  }
})();
