// Goes to the job's application as soon as that answers.
import { fetchWithKey } from "./key.js";
import { pause } from "./live.js";

// A job that starts at once does so within these tries, and then Slurm is spared.
const QUICK_TRIES = 20;
const job = () => document.getElementById("job").dataset;

for (let tries = 0; job().live; await pause(tries < QUICK_TRIES ? 0.3 : 2)) {
  const asked = fetchWithKey(job().address + (++tries < QUICK_TRIES ? "?now" : ""));
  const { url, failure } = await asked.then((response) => response.json()).catch(() => ({}));
  const notice = document.getElementById("failure");
  if (failure) [notice.textContent, notice.hidden] = [`The portal cannot reach the job, and keeps trying. ${failure}`, false];
  if (!url) continue;
  location.replace(url);
  break;
}
document.getElementById("failure").hidden = true;
