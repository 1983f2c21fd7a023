// The parts of a form that need a script: mistakes beside their fields, rows of pairs, and the folder picker.

import { parse } from "./live.js";

const picker = document.getElementById("picker");
let pickingFor;

export function markDirty(element) {
  element.closest("form")?.setAttribute("data-dirty", "");
}

// Show each mistake beside its field, or else at the foot of the form, and go to the first.
export function showErrors(form, errors) {
  const unplaced = { ...errors };
  for (const field of form.querySelectorAll("[data-field]")) {
    const message = Object.hasOwn(errors, field.dataset.field) ? errors[field.dataset.field] : "";
    delete unplaced[field.dataset.field];
    field.querySelector("[data-error]").textContent = message;
    for (const control of field.querySelectorAll("input:not([type=hidden]), select, textarea")) {
      if (message) control.setAttribute("aria-invalid", "true");
      else control.removeAttribute("aria-invalid");
    }
  }
  const lines = Object.entries(unplaced).map(([name, message]) => (name ? `${name}: ${message}` : message));
  form.querySelector("[data-form-error]").textContent = lines.join("\n");
  if (Object.keys(errors).length) markDirty(form);
  const first = form.querySelector("[aria-invalid]");
  first?.closest("details")?.setAttribute("open", "");
  first?.focus();
}

async function showFolder(path) {
  const response = await fetch(`folders?${new URLSearchParams({ in: path })}`);
  picker.replaceChildren(...parse(await response.text()).body.childNodes);
  if (!picker.open) picker.showModal();
  picker.querySelector("button").focus();
}

export const clicks = {
  addPair(button) {
    button.before(button.parentElement.querySelector("template").content.cloneNode(true));
    button.previousElementSibling.querySelector("input").focus();
    markDirty(button);
  },
  removePair(button) {
    markDirty(button);
    button.closest(".pairs").querySelector("[data-add-pair]").focus();
    button.parentElement.remove();
  },
  pick(button) {
    pickingFor = document.getElementById(button.dataset.pick);
    showFolder(pickingFor.matches("input") ? pickingFor.value : "");
  },
  enter(button) {
    showFolder(button.dataset.enter);
  },
  choose(button) {
    const earlier = pickingFor.matches("textarea") ? pickingFor.value.trimEnd() : "";
    pickingFor.value = [earlier, button.dataset.choose].filter(Boolean).join("\n");
    markDirty(pickingFor);
    picker.close();
  },
};
