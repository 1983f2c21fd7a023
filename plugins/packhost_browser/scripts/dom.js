// Helpers that the other scripts share: walking the tree as it is drawn, and finding the element that has a ref.

// These are used for every node, and a local name is much faster to look up than a property of the window.
const { Node, HTMLFormElement, getComputedStyle } = window;

// A form's fields hide its properties of the same name, even in an isolated world. So the scripts hold each form
// through a proxy that reads only the real properties, and unwrap it to pass it to the browser.
const proxies = new WeakMap();
const forms = new WeakMap();
const unwrap = (node) => (node instanceof Node ? node : (forms.get(node) ?? node));

function wrap(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  if (!proxies.has(node)) {
    const get = (_, name) => {
      const value = Reflect.get(HTMLFormElement.prototype, name, node);
      return typeof value === "function" ? value.bind(node) : value;
    };
    const proxy = new Proxy({}, { get });
    proxies.set(node, proxy);
    forms.set(proxy, node);
  }
  return proxies.get(node);
}

const styleOf = (element, part) => getComputedStyle(unwrap(element), part);
const parentOf = (element) => wrap(element.assignedSlot ?? element.parentElement ?? element.getRootNode().host);

const refs = { given: new WeakMap(), elements: new Map(), lent: new Set(), next: 0 };

// A ref is valid until its element leaves the page, or a later snapshot leaves it out.
function elementOf(ref) {
  const element = refs.elements.get(ref);
  return element?.isConnected ? element : null;
}

function childrenOf(node) {
  const slotted = node.localName === "slot" ? node.assignedNodes() : [];
  if (slotted.length) return slotted.map(wrap);
  const children = [];
  for (let child = wrap((node.shadowRoot ?? node).firstChild); child; child = wrap(child.nextSibling)) children.push(child);
  return children.length > 1 && children.every(isPlacedRow) ? fromTopToBottom(children) : children;
}

// Virtual lists and code editors place each row by its coordinates, and keep the rows in any order.
const hasCoordinates = (node) => node.nodeType === Node.ELEMENT_NODE && /top:|translate/.test(node.getAttribute("style") ?? "");
const isPlacedRow = (node) => hasCoordinates(node) && styleOf(node).position === "absolute";

function fromTopToBottom(elements) {
  const boxes = new Map(elements.map((element) => [element, element.getBoundingClientRect()]));
  const isOneColumn = new Set(Array.from(boxes.values(), (box) => box.left)).size === 1;
  return isOneColumn ? elements.sort((a, b) => boxes.get(a).top - boxes.get(b).top) : elements;
}

function* descendantsOf(node) {
  const pending = [node];
  while (pending.length) {
    const element = pending.pop();
    yield element;
    for (const child of childrenOf(element).reverse()) if (child.nodeType === Node.ELEMENT_NODE) pending.push(child);
  }
}

const randomKey = () => crypto.getRandomValues(new Uint32Array(2)).join("x");
const fold = (text) => text && text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();

// Shops raise the cents of a price with an offset and a smaller font.
function isShiftedUp(element, style) {
  const before = element.previousSibling;
  if (!before) return false;
  const { position, verticalAlign } = style;
  const isHigh = /^(text-)?top$/.test(verticalAlign) || Number.parseFloat(verticalAlign) > 0;
  if (!isHigh && !(position === "relative" && Number.parseFloat(style.top) < 0)) return false;
  if (!/\d$/.test(before.textContent ?? "")) return false;
  const neighbour = before.nodeType === Node.ELEMENT_NODE ? before : element.parentElement;
  return Boolean(neighbour) && Number.parseFloat(style.fontSize) < Number.parseFloat(styleOf(neighbour).fontSize);
}

// Returns the marks to put before and after raised or lowered text, so that 10³ reads as 10^3 and not as 103.
// Symbols and footnotes in brackets need none.
function scriptMarks(element, style) {
  const position = element.localName === "sup" || element.localName === "sub" ? element.localName : style.verticalAlign;
  const mark = position === "sub" ? "_" : position === "sup" || position === "super" || isShiftedUp(element, style) ? "^" : "";
  if (!mark) return ["", ""];
  const text = fold(element.textContent);
  if (!/^(?!\[).*[\p{L}\p{N}]/u.test(text)) return ["", ""];
  const runsOn = /^[\p{L}\p{N}]/u.test(element.nextSibling?.textContent ?? "");
  return /^[-−+]?[\p{L}\p{N}]+$/u.test(text) && !runsOn ? [mark, ""] : [`${mark}(`, ")"];
}

// A field that the page reveals is still a password.
const isPassword = (input, style) =>
  input.localName === "input" &&
  (input.type === "password" ||
    /password/.test(input.autocomplete) ||
    refs.given.get(input)?.isPassword ||
    /disc|circle|square/.test((style ?? styleOf(input)).webkitTextSecurity));

// Returns the absolute address in an attribute, or "" if it could not be opened again.
function addressIn(element, attribute) {
  const value = element.getAttribute(attribute);
  const url = (value !== null && URL.parse(value, element.baseURI)?.href) || "";
  return /^(javascript|data|blob):/.test(url) ? "" : url;
}
