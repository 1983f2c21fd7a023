// Wires the page's events to the other modules. A control says what it does in a data attribute.

import { clicks as formClicks, markDirty, showErrors } from "./forms.js";
import { keepRefreshing, refresh } from "./live.js";
import { resume, send } from "./operations.js";

const clicks = {
  ...formClicks,
  post: (button) => send(button, button.dataset.post),
  resume: (button) => resume(button.dataset.resume),
  close: (button) => button.closest("dialog").close(),
};

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

function filter(form) {
  history.replaceState(null, "", `?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
  refresh();
}

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest("summary")?.parentElement);
  const button = event.target.closest("button");
  // By the second click of a double one, the button under the pointer may answer the next question.
  if (event.detail > 1 && button?.matches("[data-post], :not([type])")) return event.preventDefault();
  const action = Object.keys(button?.dataset ?? {}).find((name) => name in clicks);
  if (action) clicks[action](button);
});

document.addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, target } = event;
  if (key === "Enter" && event.repeat && !target.matches("textarea")) return event.preventDefault();
  if (key === "Escape") closeMenus();
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-instant], [method=post]")) return;
  event.preventDefault();
  if (form.method === "post") send(form, form.action);
  else filter(form);
});

document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-instant]")) filter(target.form);
  else markDirty(target);
});

document.addEventListener("reset", ({ target: form }) => {
  showErrors(form, {});
  form.removeAttribute("data-dirty");
  refresh();
});

addEventListener("pageshow", (event) => event.persisted && location.reload());
keepRefreshing();
