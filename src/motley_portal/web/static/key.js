// The key that every request brings beside the cookie. See browser_key.py.

export const key = () => localStorage.getItem("key") ?? "none";
// The page's CSRF token tells whose page this is, in case another user has signed in since.
export function fetchWithKey(url, options) {
  const token = document.getElementById("download").elements.csrf_token.value;
  return fetch(url, { ...options, headers: { ...options?.headers, "X-Motley-Key": key(), "X-CSRFToken": token } });
}

function download(url) {
  const form = document.getElementById("download");
  form.action = url;
  form.submit();
}

// The user may have signed in again, in another tab, since the form was made.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("#sign-in") && formData.has("browser_key")) formData.set("browser_key", key());
});

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-download]");
  if (!chosen) return;
  event.preventDefault();
  download(chosen.href ?? `${chosen.formAction}?${new URLSearchParams(new FormData(chosen.form))}`);
});
