// Keeps what is typed in the browser until it is submitted, so that it outlives a reload and the session.
// A draft is encrypted with its user's secret, as the next user of this browser can read the storage.
import { fetchWithKey } from "./key.js";

const form = document.getElementById("submit");
const keys = JSON.parse(form.dataset.draftKeys);
const prefix = `draft ${keys.owner} `;
const [MOST_DRAFTS, MOST_DAYS] = [10, 14];
const NOT_TYPED = ["csrf_token", "browser_key", "form_id", "file"];
const secret = crypto.subtle.importKey("raw", Uint8Array.from(keys.secret.match(/../g), (hex) => parseInt(hex, 16)), "AES-GCM", false, ["encrypt", "decrypt"]);
const id = () => form.elements.form_id.value;
const toText = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
const toBytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
let saving = Promise.resolve();
let isChecking = false;
let isChecked = false;

// Every user's, the newest first.
const drafts = () =>
  Object.keys(localStorage)
    .filter((name) => name.startsWith("draft "))
    .map((name) => ({ name, ...JSON.parse(localStorage.getItem(name)) }))
    .sort((one, other) => other.time - one.time);

function tidy() {
  for (const each of drafts()) if (Date.now() - each.time > MOST_DAYS * 864e5) localStorage.removeItem(each.name);
  const own = drafts().filter((each) => each.name.startsWith(prefix));
  for (const each of own.filter((each) => each.isSent).slice(2)) localStorage.removeItem(each.name);
  for (const each of own.filter((each) => !each.isSent).slice(MOST_DRAFTS)) localStorage.removeItem(each.name);
}

function tell(part, isShown = true) {
  document.getElementById(part).hidden = !isShown;
}

// One that is sent is kept only for the Back button.
export function save(isSent = false) {
  const typed = JSON.stringify([...new FormData(form)].filter(([name]) => !NOT_TYPED.includes(name)));
  saving = saving.then(async () => {
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await secret, new TextEncoder().encode(typed));
    const facts = { time: Date.now(), session: keys.session, page: location.search, isSent };
    tidy();
    localStorage.setItem(prefix + id(), JSON.stringify({ ...facts, iv: toText(iv), text: toText(new Uint8Array(sealed)) }));
  });
  saving = saving.then(() => true, () => false).then((isKept) => (tell("draft-lost", !isKept), isKept));
  return saving;
}

async function restore(draft) {
  const plain = await crypto.subtle.decrypt({ name: "AES-GCM", iv: toBytes(draft.iv) }, await secret, toBytes(draft.text));
  const typed = new Map(JSON.parse(new TextDecoder().decode(plain)));
  for (const field of form.querySelectorAll("input[name], select, textarea")) {
    const value = typed.get(field.name);
    if (field.type === "checkbox") field.checked = value !== undefined;
    else if (value !== undefined) {
      if (field.options && ![...field.options].some((each) => each.value === value)) field.add(new Option(value, value));
      field.value = value;
    }
  }
  // It moves to this form's id, so two tabs never share a draft.
  if (draft.name !== prefix + id()) localStorage.removeItem(draft.name);
  tell("draft-offer", false);
  tell("draft-restored", !draft.isSent);
  await save(draft.isSent);
  form.dispatchEvent(new Event("restored"));
}

// Whether the page's user is still signed in. If not, the page says so.
export async function isSignedIn() {
  const response = await fetchWithKey("/submit/session", { redirect: "manual" });
  if (response.status >= 500) throw new Error("The portal is not answering.");
  const fresh = response.ok && (await response.json());
  if (fresh.owner === keys.owner) keys.session = fresh.session;
  tell("draft-ended", fresh.owner !== keys.owner);
  return fresh.owner === keys.owner;
}

form.addEventListener("input", () => save());
form.addEventListener("submit", async (event) => {
  if (isChecked) return;
  event.preventDefault();
  if (isChecking) return;
  isChecking = true;
  // If the portal is not answering, the form stays as it is.
  const isOpen = await isSignedIn().catch(() => null);
  const isKept = await save(isOpen === true);
  tell("draft-unsent", isOpen === null);
  if (isOpen) {
    // A form cannot be submitted while its submit event lasts.
    await new Promise((done) => setTimeout(done));
    isChecked = true;
    form.requestSubmit(event.submitter);
  } else if (isOpen === false && isKept) location.assign(document.querySelector("#draft-ended a").href);
  else scrollTo(0, 0);
  isChecking = isChecked = false;
});

async function begin() {
  tidy();
  const own = drafts().filter((each) => each.name.startsWith(prefix));
  const isRevisit = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  // Where this tab notes which draft it shows.
  const slot = prefix + location.search;
  const here = isRevisit && own.find((each) => each.name === prefix + sessionStorage.getItem(slot));
  sessionStorage.setItem(slot, id());
  if (here) return restore(here);
  // The portal has sent the form back.
  if ("isPosted" in form.dataset) return save();
  const left = own.find((each) => !each.isSent && [each.page, ""].includes(location.search));
  if (!left) return;
  if (left.session !== keys.session) return restore(left);
  document.querySelector("#draft-offer time").textContent = new Date(left.time).toLocaleString();
  document.getElementById("draft-restore").onclick = () => restore(left).then(() => form.elements.source.focus());
  document.getElementById("draft-discard").onclick = () => {
    localStorage.removeItem(left.name);
    tell("draft-offer", false);
    form.elements.name.focus();
  };
  tell("draft-offer");
}

document.getElementById("draft-drop").onclick = () =>
  saving.then(() => {
    localStorage.removeItem(prefix + id());
    location.replace(location.pathname + location.search);
  });
begin();
