// The desktop's clipboard, and the keys that noVNC would otherwise swallow.

const [screen, dialog, copied] = ["screen", "clipboard", "copied"].map((id) => document.getElementById(id));
const KEYSYMS = { ShiftLeft: 0xffe1, ControlLeft: 0xffe3, AltLeft: 0xffe9, Insert: 0xff63 };
const MODIFIERS = ["Control", "Shift", "Alt", "Meta"].flatMap((name) => [`${name}Left`, `${name}Right`]);
// TigerVNC drops a message of over 256 KiB.
const MOST_BYTES = 250_000;
let viewer;
// What both clipboards last held. Ctrl+V does not send it again, as a picture may have been copied on the desktop since.
let shared;
// The key that asks for a paste, until the browser has handed over its clipboard.
let waiting;

export function attach(connected) {
  [viewer, shared] = [connected, undefined];
  viewer.addEventListener("clipboard", ({ detail: { text } }) => {
    copied.value = text;
    // Where the browser refuses, the dialog has the text.
    navigator.clipboard.writeText(text).then(() => (shared = text), () => {});
  });
}

const replay = (type, details) => screen.querySelector("canvas")?.dispatchEvent(new KeyboardEvent(type, details));
const releaseModifiers = () => MODIFIERS.forEach((code) => replay("keyup", { code }));

function press(...codes) {
  releaseModifiers();
  for (const code of codes) viewer.sendKey(KEYSYMS[code], code, true);
  for (const code of codes.reverse()) viewer.sendKey(KEYSYMS[code], code, false);
}

// It pastes in terminals as well as in other applications.
const pasteThere = () => press("ShiftLeft", "Insert");

function send(text) {
  const fits = new Blob([text.replace(/\r?\n/g, "\r\n")]).size <= MOST_BYTES;
  document.getElementById("copied-error").textContent = fits ? "" : "That is over 250 kB. Upload it under Files.";
  if (fits) viewer.clipboardPasteFrom(text);
  else if (!dialog.open) dialog.showModal();
  return fits;
}

function finishPaste(text) {
  const { event, catcher } = waiting;
  waiting = undefined;
  viewer.focus();
  catcher.remove();
  const isPlain = !event.shiftKey && !event.metaKey;
  if (text && !(isPlain && text === shared)) {
    if (!send(text)) return releaseModifiers();
    copied.value = shared = text;
  }
  if (!isPlain) return pasteThere();
  // Ctrl+V stays the application's own key: it means something else in vim.
  const locks = { modifierNumLock: event.getModifierState("NumLock"), modifierCapsLock: event.getModifierState("CapsLock") };
  for (const type of ["keydown", "keyup"]) replay(type, { key: event.key, code: event.code, ctrlKey: true, ...locks });
}

function onKeyDown(event) {
  if (!event.isTrusted || waiting || event.altKey) return;
  // keyCode is V's also on a keyboard without Latin letters.
  const isPaste = event.ctrlKey || event.metaKey ? event.keyCode === 86 : event.shiftKey && event.key === "Insert";
  if (isPaste) {
    event.stopPropagation();
    // A browser pastes only into a field, and does that without asking for permission.
    waiting = { event, catcher: screen.appendChild(document.createElement("textarea")) };
    waiting.catcher.focus();
  } else if (event.shiftKey && event.key === "F8") {
    event.stopPropagation();
    event.preventDefault();
    releaseModifiers();
    document.getElementById("enter").focus();
  }
}

screen.addEventListener("keydown", onKeyDown, true);
screen.addEventListener("paste", (event) => {
  event.preventDefault();
  if (waiting) finishPaste(event.clipboardData.getData("text/plain"));
});
// The browser had nothing to paste.
screen.addEventListener("keyup", () => waiting && (finishPaste(""), releaseModifiers()));

document.getElementById("enter").addEventListener("click", () => viewer.focus());
document.getElementById("windows").addEventListener("click", () => {
  viewer.focus();
  press("ControlLeft", "AltLeft", "Insert");
});
document.getElementById("open-clipboard").addEventListener("click", () => dialog.showModal());
copied.addEventListener("change", () => send(copied.value));
dialog.addEventListener("submit", (event) => {
  if (event.submitter.value !== "paste") return;
  event.preventDefault();
  if (!send(copied.value)) return;
  dialog.close();
  viewer.focus();
  pasteThere();
});
