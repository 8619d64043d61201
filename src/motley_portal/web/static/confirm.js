// Asks before a form is sent by a button that has data-asks.

const dialog = document.getElementById("confirm");
const yes = document.getElementById("confirm-yes");
let asker = null;
let isConfirmed = false;

// A part of the page with the asking button must stay until the answer.
export const isAskingIn = (part) => dialog.open && part.contains(asker);

// It captures, so that other listeners see only a form that is really sent.
document.addEventListener(
  "submit",
  (event) => {
    if (isConfirmed || !event.submitter?.dataset.asks) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    asker = event.submitter;
    document.getElementById("confirm-question").textContent = asker.dataset.asks;
    [yes.textContent, yes.className] = [asker.textContent, asker.matches(".danger") ? "danger" : "main"];
    dialog.showModal();
  },
  true,
);

document.getElementById("confirm-no").addEventListener("click", () => dialog.close());

yes.addEventListener("click", () => {
  dialog.close();
  isConfirmed = true;
  asker.form.requestSubmit(asker);
  isConfirmed = false;
});
