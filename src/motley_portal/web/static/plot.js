// Keeps a job's plot up to date, and remembers the pattern that was chosen for it.
import { fetchWithKey } from "./key.js";
import { parsed, pause } from "./live.js";

const part = document.getElementById("plotting");
const form = part.querySelector("form");
const { plot, scale } = form.elements;
const { source } = part.dataset;
let newest = 0;

function show(fresh, choice) {
  if (choice.pattern === undefined) {
    choice.pattern = fresh.dataset.pattern;
    plot.value ||= choice.pattern;
    part.open ||= !!choice.pattern;
  }
  document.getElementById("plot-error").textContent = fresh.dataset.problem;
  plot.setAttribute("aria-invalid", !!fresh.dataset.problem);
  const shown = document.getElementById("charts");
  if (!fresh.isEqualNode(shown)) shown.replaceWith(fresh);
}

async function follow(choice) {
  const turn = ++newest;
  // A shared file system may show the last lines a little after the job's end.
  for (let left = 3; left > 0 && turn === newest; ) {
    if (!document.hidden) {
      const answer = fetchWithKey(`${source}?${new URLSearchParams(choice)}`).then((response) => response.text());
      const fresh = parsed(await answer.catch(() => "")).getElementById("charts");
      if (turn !== newest) return;
      if (fresh) show(fresh, choice);
      if (fresh && (!choice.pattern || fresh.dataset.problem)) return;
      if (fresh?.hasAttribute("data-more")) continue;
      if (!document.getElementById("job").dataset.live) left -= 1;
    }
    await pause(3);
  }
}

function choose(event) {
  event.preventDefault();
  const choice = { pattern: plot.value.trim(), scale: scale.value };
  localStorage.setItem(source, JSON.stringify(choice));
  follow(choice);
}

form.addEventListener("submit", choose);
scale.addEventListener("change", choose);
const remembered = JSON.parse(localStorage.getItem(source)) ?? {};
[plot.value, scale.value, part.open] = [remembered.pattern ?? "", remembered.scale ?? "", !!remembered.pattern];
follow(remembered);
