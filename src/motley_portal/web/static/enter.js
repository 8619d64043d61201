// The key of a sign-in replaces the old one only now that it has worked, so a failed one signs no tab out.
{
  const [offered, { keyStart }] = [localStorage.getItem("offered key"), document.currentScript.dataset];
  if (keyStart && offered?.startsWith(keyStart)) {
    localStorage.setItem("key", offered);
    localStorage.removeItem("offered key");
  }
}

// Asks for this page again with the browser's key, and shows the answer in its place.
// The request blocks the parser, so the page then loads as any other: its scripts, its focus and its scrolling.
if (!("stays" in document.currentScript.dataset)) {
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("X-Motley-Key", localStorage.getItem("key") ?? "none");
  request.send();
  if (new URL(request.responseURL).pathname !== location.pathname) location.replace(request.responseURL);
  else if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) document.write(request.responseText);
}
