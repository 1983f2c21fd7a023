// Sends what the user does, and follows the operation that it starts, in a dialog or in the form's own panel.

import { showErrors } from "./forms.js";
import { morphChildren, parse, refresh } from "./live.js";

const TOAST_TIME = 6000;
const LOST = { errors: { "": "packhost did not answer. It may have been stopped, or the form may be too large." } };
const dialog = document.getElementById("operation");
const csrfToken = document.querySelector("meta[name=csrf-token]").content;

function ask(url, options) {
  return fetch(url, options).then((response) => response.json()).catch(() => LOST);
}

export function toast(text, tone = "") {
  const element = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), tone ? 3 * TOAST_TIME : TOAST_TIME);
}

// Post a form, or the address of a lone button.
export async function send(source, url) {
  if (source.hasAttribute("aria-busy")) return;
  const form = source.matches("form") && source;
  const panel = form && document.getElementById(form.dataset.panel);
  const body = new URLSearchParams(form ? new FormData(form) : []);
  source.setAttribute("aria-busy", "true");
  document.getElementById("toasts").replaceChildren();
  if (form) showErrors(form, {});
  let state = await ask(url, { method: "POST", headers: { "X-CSRF-Token": csrfToken }, body });
  if (state.url) state = await follow(state, panel);
  const isSaved = form && !panel && state.outcome === "done" && !state.location;
  if (isSaved) await refresh(form);
  source.removeAttribute("aria-busy");

  if (form && hasErrors(state)) showErrors(form, state.errors);
  else conclude(state);
}

// Take up an operation that another tab began, or this one before it was reloaded.
export async function resume(url) {
  conclude(await follow(await ask(url)));
}

function conclude(state) {
  if (hasErrors(state)) return toast(Object.values(state.errors).join("\n"), "bad");
  if (state.message) toast(state.message);
  if (state.location) return location.assign(state.location);
  refresh();
}

// Show an operation until it has ended and the user has seen that. Return its last state.
async function follow(state, panel) {
  if (!panel && state.outcome === "done") {
    const said = [...parse(state.html).querySelectorAll("[data-outputs] p")].map((line) => line.textContent);
    return { ...state, message: said.join("\n") };
  }
  const holder = panel || dialog;
  if (panel && !hasErrors(state)) requestAnimationFrame(() => panel.scrollIntoView({ block: "nearest" }));
  while (!hasErrors(state) && state.outcome !== "declined") {
    draw(holder, state.html);
    if (state.outcome !== "running") {
      refresh();
      if (!panel) await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
      return state;
    }
    state = await ask(`${state.url}&after=${state.version}`);
  }
  if (panel && state.html) draw(panel, state.html);
  if (!panel) dialog.close();
  return state;
}

function draw(holder, html) {
  const before = holder.querySelector("form")?.id;
  morphChildren(holder, [...parse(html).body.childNodes]);
  if (holder === dialog && !dialog.open) dialog.showModal();
  // The focus never starts on a yes, so that a key which is still held down cannot give it.
  const first = holder.querySelector(".field :is(input:not([type=hidden]), select, textarea), [data-stop], [data-close]");
  const hasNewQuestion = before !== holder.querySelector("form").id;
  if (holder === dialog ? hasNewQuestion || !dialog.querySelector(":focus") : hasNewQuestion && holder.querySelector(".question")) {
    first?.focus({ preventScroll: holder === dialog });
  }
}

function hasErrors(state) {
  return Object.keys(state.errors ?? {}).length > 0;
}

// Escape says no to a question. While a step runs, the dialog stays.
dialog.addEventListener("cancel", (event) => {
  if (dialog.querySelector("[data-close]")) return;
  event.preventDefault();
  dialog.querySelector("[data-stop]")?.click();
});
