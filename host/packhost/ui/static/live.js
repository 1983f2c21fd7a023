// Keeps the screen up to date: fetches it again each second, and changes only the nodes that differ.

const INTERVAL = 1000;
let latest = 0;

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// `saved` is a form whose values have just been saved, and so may be replaced too.
export async function refresh(saved) {
  const turn = ++latest;
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  if (turn !== latest && !saved) return;
  saved?.removeAttribute("data-dirty");
  saved?.removeAttribute("aria-busy");
  const fresh = parse(html);
  const frame = fresh.getElementById("frame");
  document.getElementById("offline").hidden = Boolean(frame);
  // What was typed outlasts a screen that is gone for now, as a pack's is while its table is being rewritten.
  const typedIn = document.querySelector("#frame form[data-dirty]");
  if (frame && !(typedIn && !fresh.getElementById(typedIn.id))) {
    document.title = fresh.title;
    morph(document.getElementById("frame"), frame);
  }
  saved?.reset();
}

export async function keepRefreshing() {
  for (;;) {
    // A hidden tab goes on more slowly, so that its title still counts the waiting questions.
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 5 * INTERVAL : INTERVAL));
    await refresh();
  }
}

// Make `node` like `fresh`. A form that the user has typed in is left alone, and what is open stays open.
export function morph(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) return node.replaceWith(fresh);
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  if (node.matches("[data-dirty], [data-keep], [aria-busy]")) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, [...fresh.childNodes]);
}

// Children with ids are matched by them, so that a button never comes to stand for another row.
export function morphChildren(parent, wanted) {
  const ids = new Set(wanted.map((child) => child.id));
  const byId = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (ids.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const match = fresh.id ? byId.get(fresh.id) : next && !next.id && next;
    // What lies before a match has gone. Moving the match instead would cost it its focus.
    while (match && next !== match && next && !next.id) next = removed(next);
    if (match && match === next) next = next.nextSibling;
    else parent.insertBefore(match || fresh, next);
    if (match) morph(match, fresh);
    byId.delete(fresh.id);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
