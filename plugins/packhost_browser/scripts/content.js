// A document's content, with its shadow trees in place and its addresses absolute.

const UNREAD = new Set(["script", "style", "noscript", "template", "svg", "input", "select", "textarea", "iframe"]);
const DEEPEST = 120; // The converter recurses, so what lies deeper keeps only its text and links.

const escape = (text) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);

// Only what is drawn, and only the attributes that Markdown can carry.
function htmlOf(node, isVisible, depth) {
  if (node.nodeType === Node.TEXT_NODE) return isVisible ? escape(node.data) : "";
  if (node.nodeType !== Node.ELEMENT_NODE || UNREAD.has(node.localName)) return "";
  const { display, visibility } = getComputedStyle(node);
  if (display === "none") return "";
  const inner = childrenOf(node).map((child) => htmlOf(child, visibility === "visible", depth + 1));
  if (depth > DEEPEST && node.localName !== "a") return (display === "inline" ? "" : "<br>") + inner.join("");
  const attributes = [
    ...["href", "src"].map((name) => [name, addressIn(node, name)]),
    ...["alt", "colspan", "start"].map((name) => [name, node.getAttribute(name)]),
  ].map(([name, value]) => (value ? ` ${name}="${escape(value)}"` : ""));
  const isPlain = node.localName === "span" || node.localName.includes("-");
  const tag = isPlain && !display.startsWith("inline") ? "div" : node.localName;
  return `<${tag}${attributes.join("")}>${inner.join("")}</${tag}>${display.startsWith("inline-") ? " " : ""}`;
}

// Hidden ones too, since menus are.
function* linksIn(node) {
  const url = (node.localName === "a" || node.localName === "area") && addressIn(node, "href");
  if (url) {
    const labelled = node.matches("[aria-label], [alt], [title]") ? node : node.querySelector("[aria-label], [alt]");
    const label = ["aria-label", "alt", "title"].map((name) => labelled?.getAttribute(name)).find(Boolean);
    yield [url, fold(node.innerText ?? "") || fold(label ?? node.textContent)];
  }
  for (const child of childrenOf(node)) yield* linksIn(child);
}

function* passwordsIn(root) {
  for (const element of root.querySelectorAll("*")) {
    if (isPassword(element)) yield element.value;
    if (element.shadowRoot) yield* passwordsIn(element.shadowRoot);
  }
}

const describe = () => ({ title: fold(`${document.title}`), passwords: [...passwordsIn(document)] });

function match({ pattern, lines }) {
  const regex = new RegExp(pattern, "i");
  return lines.split("\n").flatMap((line, index) => (regex.test(line) ? index : []));
}
