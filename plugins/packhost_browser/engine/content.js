// A document as it is drawn, with shadow trees in place and addresses made absolute: its HTML, or its links.
(wanted) => {
  const UNREAD = new Set(["script", "style", "noscript", "template", "svg", "input", "select", "textarea", "iframe"]);
  const KEPT_ATTRIBUTES = ["alt", "colspan", "start"];

  const childrenOf = (node) => {
    const slotted = node.assignedNodes?.() ?? [];
    return slotted.length ? slotted : (node.shadowRoot ?? node).childNodes;
  };
  const escape = (text) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const absolute = (element, name) => {
    const value = element.getAttribute(name);
    const url = value !== null && URL.canParse(value, element.baseURI) ? new URL(value, element.baseURI).href : "";
    return /^(javascript|data|blob):/.test(url) ? "" : url;
  };

  function html(node, isShown) {
    if (node.nodeType === Node.TEXT_NODE) return isShown ? escape(node.data) : "";
    if (node.nodeType !== Node.ELEMENT_NODE || UNREAD.has(node.localName)) return "";
    const { display, visibility } = getComputedStyle(node);
    if (display === "none") return "";
    const inner = Array.from(childrenOf(node), (child) => html(child, visibility === "visible")).join("");
    const attributes = [
      ...["href", "src"].map((name) => [name, absolute(node, name)]),
      ...KEPT_ATTRIBUTES.map((name) => [name, node.getAttribute(name)]),
    ].flatMap(([name, value]) => (value ? ` ${name}="${escape(value)}"` : []));
    const isPlain = node.localName === "span" || node.localName.includes("-");
    const tag = isPlain && !display.startsWith("inline") ? "div" : node.localName;
    const gap = display.startsWith("inline-") ? " " : "";
    return `<${tag}${attributes.join("")}>${inner}</${tag}>${gap}`;
  }

  function* links(node) {
    const url = ["a", "area"].includes(node.localName) && absolute(node, "href");
    if (url) {
      const labelled = node.matches("[aria-label], [alt], [title]") ? node : node.querySelector("[aria-label], [alt]");
      const label = ["aria-label", "alt", "title"].map((name) => labelled?.getAttribute(name)).find(Boolean);
      yield [url, (node.innerText ?? node.textContent).trim() || label || node.textContent];
    }
    for (const child of childrenOf(node)) yield* links(child);
  }

  const root = document.body ?? document.documentElement;
  return wanted === "links" ? [...links(root)] : html(root, true);
}
