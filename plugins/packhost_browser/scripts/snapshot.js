// Writes a document as lines in Playwright's notation, `button "Go" [ref=e2]`. Each starts with its depth and its ref.
//
// Playwright's own snapshot has to load a large script into each document first, shows passwords, and waits for
// frames that may never load. This one takes a single pass, and leaves out boxes that only lay the page out.

const CONTROLS = new Set([
  "button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio", "option",
  "radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem",
]);
const HOLDS_A_VALUE = new Set(["combobox", "listbox", "searchbox", "slider", "spinbutton", "textbox"]);
const NAMED_BY_ITS_TEXT = new Set(["cell", "columnheader", "gridcell", "heading", "rowheader", "tooltip"]);
const NOTHING_WHEN_EMPTY = new Set(["generic", "img", "list", "listitem", "paragraph"]);
const CHILDLESS = new Set(["audio", "frame", "iframe", "input", "meter", "option", "progress", "textarea", "video"]);
const ROLE_FROM_OUTSIDE = new Set(["input", "label", "th"]);
const SMALLEST_TARGET = 24; // An empty box this large may be a place to drop things, or a cover.

const isText = (child) => typeof child === "string";
const flatText = (children) => children.map((child) => (isText(child) ? child : ` ${spoken(child)} `)).join("");
const spoken = (node) => (node.element.ariaHidden === "true" ? "" : node.name || flatText(node.children));
const hasControl = (children) => children.some((child) => !isText(child) && (child.isControl || hasControl(child.children)));

// These belong to the snapshot that is being taken. Reading `location` for each link would be slow.
let passwords;
let here;

function snapshot({ nextRef, mask, depth: topDepth, held, version }) {
  passwords = { mask, found: [] };
  here = { page: location.href.split("#")[0], origin: location.origin };
  refs.next = Math.max(refs.next, nextRef);
  labelsByRoot.clear();
  takeBackLent();
  const lines = [];
  const frames = [];
  const elements = new Map();

  function write(node, depth) {
    if (isText(node)) return lines.push(`${depth}\t\ttext: ${node}`);
    if (node.depth !== depth) Object.assign(node, linesOf(node, depth));
    if (node.ref) elements.set(node.ref, node.element);
    if (node.role === "iframe") frames.push(lines.length);
    for (const line of node.lines) lines.push(line);
    if (!isOneLine(node)) for (const child of node.children) write(child, depth + 1);
  }

  const top = document.body ?? document.documentElement;
  const children = top ? tidy(visitChildren(...revisit(top), true, false)) : [];
  const editor = top?.isContentEditable && { element: top, role: "textbox", name: givenName(top), isControl: true };
  for (const node of editor ? [{ ...editor, children }] : children) write(node, topDepth);
  refs.elements = elements;

  let focus = document.activeElement;
  while (focus?.shadowRoot?.activeElement) focus = focus.shadowRoot.activeElement;
  const focused = (document.hasFocus() && refs.given.get(wrap(focus))?.number) || null;
  const patch = patchFor(lines, { held, version });
  return { title: fold(document.title), patch, frames, focused, nextRef: refs.next, passwords: passwords.found };
}

// Returns a visit whose output is a node for the element, or only the element's content if it is just for layout.
function visitElement(element, inPointer, earlier) {
  if (earlier && !earlier.isStale && earlier.inPointer === inPointer) return earlier;
  const visit = new Visit(element, inPointer);
  if (!visit.isDrawn) return visit;
  const { display } = visit;
  const tag = element.localName;
  const isBare = !element.hasAttributes(); // Many elements are, and each question to the browser takes time.
  const isVisible = visit.visibility === "visible";
  const isPointer = visit.cursor === "pointer";
  const isBlock = (display !== "inline" && display !== "contents") || tag === "br";
  const content = visitChildren(visit, earlier, isVisible, isPointer);
  if (isVisible && display.startsWith("inline") && visit.probe(openingMark)) {
    const [before, after] = scriptMarks(element, visit.style);
    content.unshift(before);
    content.push(after);
  }
  const isClickable = isVisible && ((isPointer && !inPointer) || (!isBare && element.matches("[onclick], [draggable=true]")));
  const role = isVisible ? roleIn(visit, tag, isBare) : "generic";
  const name = isVisible ? nameIn(visit, tag, isBare) : "";
  const isBox = role === "generic" && !name && !isClickable && element.ariaHidden !== "true";
  const children = isBox && !(isBlock && isVisible) ? null : tidy(content);
  if (isBox && !(children && isWorthABox(visit, children))) {
    visit.output = isBlock ? [" ", ...content, " "] : content;
    return visit;
  }
  const isControl = CONTROLS.has(role);
  const node = { element, role, name, children, isBare, isClickable, isControl, depth: -1, ref: "", lines: null };
  if (!name) nameByContent(node, visit);
  if (tag === "label" || tag === "option" || (tag === "input" && TOGGLES.has(element.type))) visit.probe(controlStates);
  if (role === "canvas") visit.probe(sizeOf);
  const isEmpty = !node.name && !node.children.length && !isClickable && !isBox;
  if (!(isEmpty && NOTHING_WHEN_EMPTY.has(role))) visit.output = [node];
  return visit;
}

// Returns the nodes and text in an element. `earlier` is the last snapshot's visit to it.
function visitChildren(visit, earlier, isVisible, inPointer) {
  const { element } = visit;
  const tag = element.localName;
  if (CHILDLESS.has(tag)) return [visit.probe(valueOf)];
  if (tag === "math") return isVisible ? [formulaOf(element)] : [];
  const isShut = tag === "details" && !element.open;
  const children = childrenOf(element);
  // No mutation tells what a slot shows, or in what order placed rows lie.
  visit.isStale = tag === "slot" || (children.length > 1 && children.every(hasCoordinates));
  const known = earlier && new Map(earlier.inner.map((inner) => [inner.element, inner]));
  const content = [];
  for (const child of children) {
    const { nodeType } = child;
    if (nodeType === Node.TEXT_NODE && isVisible && !isShut) content.push(child.data);
    if (nodeType !== Node.ELEMENT_NODE) continue;
    const inner = visitElement(child, inPointer, known?.get(child));
    visit.inner.push(inner);
    for (const part of inner.output) content.push(part);
  }
  return content;
}

function roleIn(visit, tag, isBare) {
  const question = isBare ? impliedRole : roleOf;
  return ROLE_FROM_OUTSIDE.has(tag) ? visit.probe(question) : question(visit.element);
}

function nameIn(visit, tag, isBare) {
  const { element } = visit;
  const question = isBare ? nativeName : givenName;
  const isFromOutside = "labels" in element || CAPTION_TAGS.has(tag) || (!isBare && element.hasAttribute("aria-labelledby"));
  return isFromOutside ? visit.probe(question) : question(element);
}

const openingMark = (element, style) => scriptMarks(element, style)[0];
const controlStates = (element) => statesOf(hiddenControlOf(element) ?? element);
const sizeOf = (element) => `${element.offsetWidth}x${element.offsetHeight}`;
const isTargetSized = (element) => element.offsetWidth >= SMALLEST_TARGET && element.offsetHeight >= SMALLEST_TARGET;
const isOneLine = ({ children }) => children.length === 1 && isText(children[0]);

function valueOf(element, style) {
  const { localName, type, value } = element;
  if (localName === "option" || value === undefined) return "";
  if (type === "file") return Array.from(element.files, (file) => file.name).join(", ");
  if (localName === "input" && /^(button|checkbox|radio)$/.test(INPUT_ROLES[type])) return "";
  if (!isPassword(element, style)) return `${value}`;
  passwords.found.push(value);
  return value && passwords.mask;
}

function refFor({ element, role, name }) {
  let given = refs.given.get(element);
  // Lists reuse their elements, so one that now says something else is another element.
  if (given?.role !== role || given.name !== name) {
    given = { role, name, number: refs.next++, isPassword: isPassword(element) };
    refs.given.set(element, given);
  }
  return `e${given.number}`;
}

// Returns a node's ref, and its own lines at a depth.
function linesOf(node, depth) {
  const { element, role, name, children } = node;
  const ref = element.localName === "option" ? "" : refFor(node);
  let text = name ? `${role} ${JSON.stringify(name)}` : role;
  if (node.isControl || role === "heading" || !node.isBare) text += statesOf(hiddenControlOf(element) ?? element, role);
  const part = TABLE_ROLES.has(role) ? shownPartOf(element) : LIST_ROLES.has(role) && shownItemsOf(element);
  if (part) text += ` [shows ${part}]`;
  if (ref) text += ` [ref=${ref}]`;
  if (role === "canvas") text += ` [size=${sizeOf(element)}]`;
  if (node.isClickable && !node.isControl) text += " [cursor=pointer]";
  const value = isOneLine(node) ? children[0] : node.isBare ? "" : fold(element.ariaValueText ?? element.ariaValueNow ?? "");
  const lines = [`${depth}\t${ref}\t${value && (value !== name || HOLDS_A_VALUE.has(role)) ? `${text}: ${value}` : text}`];
  for (const detail of detailsOf(node)) lines.push(`${depth + 1}\t\t${detail}`);
  return { depth, ref, lines };
}

// Joins runs of text, and drops those that are blank.
function tidy(content) {
  const children = [];
  let text = "";
  for (const child of [...content, null]) {
    if (isText(child)) {
      text += child;
      continue;
    }
    if (text && (text = fold(text))) children.push(text);
    if (child) children.push(child);
    text = "";
  }
  return children;
}

function isWorthABox(visit, children) {
  return children.length ? children.length > 1 || isText(children[0]) : visit.probe(isTargetSized);
}

function nameByContent(node, visit) {
  const { element, role, children } = node;
  const isCaptioned = node.isControl && !HOLDS_A_VALUE.has(role);
  if (isCaptioned || role === "heading" || (NAMED_BY_ITS_TEXT.has(role) && children.every(isText))) {
    const holdsControls = hasControl(children);
    if (isCaptioned || !holdsControls) node.name = fold(flatText(children));
    if (node.name && !holdsControls) node.children = [];
  }
  if (!node.isBare) node.name ||= fold(element.getAttribute("title") || element.getAttribute("placeholder") || "");
  if (!node.name && !children.length && (isCaptioned || node.isClickable)) node.name = visit.probe(drawnText);
}

// Returns the text that CSS draws in an element, which is the only label that some icon buttons have.
function drawnText(element) {
  const contents = ["::before", "::after"].map((part) => styleOf(element, part).content);
  return fold(contents.map((content) => content.match(/^"(.*)"$/)?.[1] ?? "").join(" "));
}

function shortened(url) {
  if (url.startsWith(`${here.page}#`)) return url.slice(here.page.length);
  return url.startsWith(`${here.origin}/`) ? url.slice(here.origin.length) : url;
}

function detailsOf({ element, role, name }) {
  const url = role === "link" && addressIn(element, "href");
  if (url) return [`/url: ${shortened(url)}`];
  const placeholder = HOLDS_A_VALUE.has(role) && fold(element.getAttribute("placeholder") ?? "");
  return placeholder && placeholder !== name ? [`/placeholder: ${placeholder}`] : [];
}
