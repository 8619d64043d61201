// Connects noVNC to the job's screen for as long as the job runs.
import RFB from "/novnc/core/rfb.js";
import { attach } from "./desktop_input.js";
import { key } from "./key.js";
import { pause } from "./live.js";

const [screen, tools] = ["screen", "tools"].map((id) => document.getElementById(id));
const job = () => document.getElementById("job").dataset;

for (; job().live; await pause(0.25)) {
  if (job().state !== "RUNNING") continue;
  screen.hidden = tools.hidden = false;
  const viewer = new RFB(screen, `wss://${location.host}${screen.dataset.source}`, { wsProtocols: ["binary", `key.${key()}`] });
  viewer.resizeSession = viewer.scaleViewport = true;
  attach(viewer);
  viewer.addEventListener("connect", () => {
    screen.toggleAttribute("data-connected", true);
    if (document.activeElement === document.body) viewer.focus();
  });
  await new Promise((done) => viewer.addEventListener("disconnect", done));
  screen.toggleAttribute("data-connected", false);
  screen.hidden = tools.hidden = true;
  await pause(2);
}
