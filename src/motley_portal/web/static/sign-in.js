// The sign-in pages. gate/oidc.py explains the ticket.

const form = document.getElementById("sign-in");
const leaving = document.getElementById("to-provider")?.dataset;
let isSent = false;

form?.addEventListener("submit", (event) => {
  // A one-time code is good for one request, so a double click must not send two.
  if (isSent) return event.preventDefault();
  isSent = true;
  // Always a new key, as the browser's last user may know the old one. enter.js takes it up if the sign-in works.
  const bytes = [...crypto.getRandomValues(new Uint8Array(32))];
  form.elements.browser_key.value = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  localStorage.setItem("offered key", form.elements.browser_key.value);
});
form?.addEventListener("input", () => (isSent = false));
addEventListener("pageshow", () => (isSent = false));

if (leaving) {
  sessionStorage.setItem("flow", JSON.stringify({ ticket: leaving.ticket, back: leaving.back }));
  location.replace(leaving.url);
} else if (form?.matches("[data-from-provider]")) {
  const flow = JSON.parse(sessionStorage.getItem("flow"));
  sessionStorage.removeItem("flow");
  if (flow) [form.elements.ticket.value, form.action] = [flow.ticket, flow.back];
  form.requestSubmit();
}
