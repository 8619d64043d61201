// The key that every request brings beside the cookie. See browser_key.py.

export const key = () => localStorage.getItem("key") ?? "none";
export const fetchWithKey = (url, options) => fetch(url, { ...options, headers: { "X-Motley-Key": key() } });

function download(url) {
  const form = document.getElementById("download");
  form.action = url;
  form.elements.browser_key.value = key();
  form.submit();
}

document.getElementById("sign-in")?.addEventListener("submit", ({ target }) => {
  const bytes = [...crypto.getRandomValues(new Uint8Array(32))];
  localStorage.setItem("key", bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(""));
  target.elements.browser_key.value = key();
});

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-download]");
  if (!chosen) return;
  event.preventDefault();
  download(chosen.href ?? `${chosen.formAction}?${new URLSearchParams(new FormData(chosen.form))}`);
});
