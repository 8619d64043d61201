// Sends a change to a file without leaving the page, and says what became of it.
import { fetchWithKey, key } from "./key.js";
import { parsed } from "./live.js";

// `isUnknown` is for a change that may have been made all the same.
export class Failure extends Error {
  constructor(message, { isUnknown = false, isSignedOut = false } = {}) {
    super(message);
    Object.assign(this, { isUnknown, isSignedOut });
  }
}

const signedOut = () => new Failure("Your session has ended.", { isSignedOut: true });
const isSignIn = (status, url) => status === 401 || new URL(url).pathname.startsWith("/sign-in");

// The page's own token is out of date once the user has signed in again in another tab.
export async function freshToken() {
  const response = await fetchWithKey("/files/token").catch(() => null);
  if (response && isSignIn(response.status, response.url)) throw signedOut();
  if (!response?.ok) throw new Failure("The portal is not answering.");
  return (await response.json()).token;
}

// Only XMLHttpRequest tells how much is sent.
export function send(method, url, body, token, request = new XMLHttpRequest()) {
  return new Promise((resolve, reject) => {
    request.open(method, url);
    request.setRequestHeader("X-Motley-Key", key());
    request.setRequestHeader("X-CSRFToken", token);
    // Else a file's own type could pass for a form's.
    if (body instanceof Blob) request.setRequestHeader("Content-Type", "application/octet-stream");
    // The last bytes may have left just before.
    request.onabort = () => reject(new Failure("It was stopped on its way.", { isUnknown: true }));
    request.onerror = () => reject(new Failure("The transfer broke off.", { isUnknown: true }));
    request.onload = () => {
      const { status, responseText, responseURL } = request;
      if (isSignIn(status, responseURL)) return reject(signedOut());
      if (status === 200 && request.getResponseHeader("Content-Type") === "application/json") return resolve(JSON.parse(responseText));
      const said = parsed(responseText).getElementById("error")?.textContent;
      reject(new Failure(said ?? `The portal answered with status ${status}.`, { isUnknown: status < 400 || status >= 500 }));
    };
    request.send(body);
  });
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function tell(kind, message, isSignedOut = false) {
  const notice = element("p", { className: `notice ${kind}`, textContent: message });
  if (isSignedOut) notice.append(" ", element("a", { href: "/files", target: "_blank", textContent: "Sign in in a new tab" }), ", then try again here.");
  document.getElementById("outcome").replaceChildren(...(message ? [notice] : []));
  if (kind === "problem") notice.scrollIntoView({ block: "nearest" });
}

// Only the browser's own question can hold a tab that is being closed.
export function askBeforeLeavingWhile(isAtStake) {
  addEventListener("beforeunload", (event) => {
    if (isAtStake()) event.preventDefault();
  });
}
