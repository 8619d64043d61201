// Offers only the partitions in which the chosen application may run.
const form = document.querySelector("form[data-partitions]");

function narrow() {
  const { name, partition } = form.elements;
  const allowed = JSON.parse(form.dataset.partitions)[name.value] ?? [];
  for (const option of partition?.options ?? []) {
    option.disabled = !!option.value && !allowed.includes(option.value);
    if (option.disabled && option.selected) partition.value = "";
  }
}

form?.addEventListener("input", narrow);
if (form) narrow();
