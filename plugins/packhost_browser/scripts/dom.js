// What the other scripts share: the tree as it is drawn, and the elements that have refs.

// A page may use these names for things of its own.
const { Map, Set, WeakMap, Node, URL } = window[Symbol.for("packhost.watch")]?.builtins ?? window;

// A form's fields hide its methods of the same name.
const is = (element, selector) => Element.prototype.matches.call(element, selector);

const refs = (window[Symbol.for("packhost.refs")] ??= { given: new WeakMap(), elements: new Map() });

// A ref holds from the snapshot that gave it until its element leaves the page or a later snapshot.
function elementOf(ref) {
  const element = refs.elements.get(ref);
  return element?.isConnected ? element : null;
}

function childrenOf(node) {
  const slotted = node.localName === "slot" ? node.assignedNodes() : [];
  if (slotted.length) return slotted;
  const children = [];
  for (let child = (node.shadowRoot ?? node).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

const fold = (text) => text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();

// Some old libraries give arrays a `toJSON` of their own, which this passes by.
const encode = (value) =>
  JSON.stringify(value, function (key) {
    return this[key];
  });

// A field that the page reveals is still a password.
const isPassword = (input) =>
  input.localName === "input" &&
  (input.type === "password" ||
    /password/.test(input.autocomplete) ||
    refs.given.get(input)?.isPassword ||
    /disc|circle|square/.test(getComputedStyle(input).webkitTextSecurity));

// Absolute, and empty if it leads nowhere that could be opened again.
function addressIn(element, attribute) {
  const value = element.getAttribute(attribute);
  const url = (value !== null && URL.parse(value, element.baseURI)?.href) || "";
  return /^(javascript|data|blob):/.test(url) ? "" : url;
}
