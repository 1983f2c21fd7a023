// Wires the page's events to the other modules. A control says what it does in a data attribute.

import { clicks as formClicks, markDirty, showErrors } from "./forms.js";
import { keepRefreshing, refresh } from "./live.js";
import { send } from "./operations.js";

const clicks = {
  ...formClicks,
  post: (button) => send(button, button.dataset.post),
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

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest("summary")?.parentElement);
  const button = target.closest("button");
  const action = Object.keys(button?.dataset ?? {}).find((name) => name in clicks);
  if (action) clicks[action](button);
});

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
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
