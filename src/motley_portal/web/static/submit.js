// Shows only the fields and choices that fit, and the script as the form changes.
import { isSignedIn, save } from "./draft.js";
import { fetchWithKey } from "./key.js";
import { parsed } from "./live.js";

const form = document.getElementById("submit");
const fields = form.elements;
const [partitions, languages] = [form.dataset.partitions, form.dataset.languages].map((text) => JSON.parse(text));
let timer;
let newest = 0;

function show(name, isShown) {
  form.querySelector(`[data-field=${name}]`)?.toggleAttribute("hidden", !isShown);
}

function narrow() {
  const [kind, partition] = [fields.kind.value, partitions[fields.partition?.value]];
  show("language", ["mpi", "openmp"].includes(kind));
  show("flags", ["mpi", "openmp", "sycl"].includes(kind));
  if (fields.inputs.value) show("inputs", true);
  show("copies_results", !!fields.inputs.value && !!fields.results.value);
  if (fields.gpus) fields.gpus.placeholder = fields.gpu_type?.value ? "1, or the script's" : "";
  for (const name of ["gpus", "gpu_type"]) show(name, !partition || partition.gpu_type.length > 0 || !!fields.gpus?.value);
  for (const name of ["arch", "gpu_type"])
    for (const option of fields[name]?.options ?? []) {
      option.disabled = !!option.value && !!partition && !partition[name].includes(option.value);
      if (option.disabled && option.selected) fields[name].value = "";
    }
}

async function preview() {
  const turn = ++newest;
  const response = await fetchWithKey(form.action, { method: "POST", body: new FormData(form), redirect: "manual" });
  const page = parsed(await response.text());
  if (turn !== newest) return;
  if (!page.getElementById("script")) return isSignedIn();
  document.getElementById("draft-ended").hidden = true;
  document.getElementById("script").textContent = page.getElementById("script").textContent;
  if (fields.file.files.length) {
    fields.source.value = page.getElementById("source").value;
    document.getElementById("file-error").textContent = page.getElementById("file-error").textContent;
    fields.file.value = "";
    save();
  }
  for (const note of form.querySelectorAll(".error:not(#file-error, #template-error)")) {
    const isUntouched = note.id === "source-error" && !fields.source.value;
    note.textContent = isUntouched ? "" : (page.getElementById(note.id)?.textContent ?? "");
    fields[note.id.replace("-error", "")]?.setAttribute("aria-invalid", !!note.textContent);
  }
}

// The next keystroke tries again.
const update = () => preview().catch(() => {});

form.addEventListener("input", (event) => {
  const suffix = event.target === fields.file && fields.file.value.match(/\.\w+$/)?.[0].toLowerCase();
  if (suffix in languages) fields.language.value = languages[suffix];
  if (suffix === ".py") fields.kind.value = "python";
  narrow();
  clearTimeout(timer);
  timer = setTimeout(update, 300);
});
fields.template.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.querySelector("[value=save]").click();
});
form.addEventListener("restored", () => {
  narrow();
  update();
});
show("inputs", !!fields.inputs.value);
narrow();
