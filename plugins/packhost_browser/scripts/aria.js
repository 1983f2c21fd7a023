// Works out an element's role, name and states, following HTML-AAM and the accessible name computation.

const ROLES = new Map(
  Object.entries({
    article: "article", aside: "complementary", audio: "audio", blockquote: "blockquote", button: "button",
    canvas: "canvas", caption: "caption", dd: "definition", details: "group", dialog: "dialog", dt: "term",
    fieldset: "group", figure: "figure", frame: "iframe", h1: "heading", h2: "heading", h3: "heading", h4: "heading",
    h5: "heading", h6: "heading", hr: "separator", iframe: "iframe", img: "img", li: "listitem", main: "main",
    menu: "list", meter: "meter", nav: "navigation", ol: "list", optgroup: "group", option: "option",
    output: "status", p: "paragraph", progress: "progressbar", search: "search", summary: "button", svg: "img",
    table: "table", td: "cell", textarea: "textbox", tr: "row", ul: "list", video: "video", del: "deletion",
    s: "deletion", ins: "insertion",
  }),
);
const INPUT_ROLES = {
  button: "button", checkbox: "checkbox", file: "button", image: "button", number: "spinbutton", radio: "radio",
  range: "slider", reset: "button", search: "searchbox", submit: "button",
};
const TOGGLES = new Set(["checkbox", "radio"]);
const DEFAULT_CAPTIONS = { submit: "Submit", reset: "Reset", file: "Choose File", image: "Submit" };
const CAPTION_TAGS = new Map([["fieldset", "legend"], ["table", "caption"], ["figure", "figcaption"], ["svg", "title"]]);
const UNSPOKEN = new Set(["script", "style", "noscript", "template", "input", "select", "textarea"]);

function roleOf(element) {
  const stated = element.getAttribute("role")?.trim().split(" ")[0].toLowerCase();
  if (!stated || ROLES.get(element.localName) === "iframe" || /[^a-z-]/.test(stated)) return impliedRole(element);
  if (stated !== "none" && stated !== "presentation") return stated;
  return element.tabIndex >= 0 ? impliedRole(element) : "generic";
}

// Pages hide the inputs that are hard to style, and have their labels stand for them.
function hiddenControlOf(element) {
  const control = element.localName === "label" && element.control;
  const isHidden = control && !control.checkVisibility({ visibilityProperty: true });
  return isHidden && /^(checkbox|radio|file)$/.test(control.type) ? control : null;
}

function impliedRole(element) {
  switch (element.localName) {
    case "a":
      return element.hasAttribute("href") ? "link" : "generic";
    case "input":
      return element.list ? "combobox" : (INPUT_ROLES[element.type] ?? "textbox");
    case "label":
      return INPUT_ROLES[hiddenControlOf(element)?.type] ?? "generic";
    case "select":
      return element.multiple || element.size > 1 ? "listbox" : "combobox";
    case "th":
      return element.scope === "row" || element.nextElementSibling?.localName === "td" ? "rowheader" : "columnheader";
    case "header":
    case "footer":
      if (element.closest("article, aside, main, nav, section")) return "generic";
      return element.localName === "header" ? "banner" : "contentinfo";
    case "form":
    case "section":
      if (!element.matches("[aria-label], [aria-labelledby]")) return "generic";
      return element.localName === "form" ? "form" : "region";
    default:
      if (element.hasAttribute("contenteditable") && element.isContentEditable) return "textbox";
      return ROLES.get(element.localName) ?? "generic";
  }
}

// Returns the name that the author gave, which is preferred to one taken from the element's content.
function givenName(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/);
  const referred = ids?.map((id) => wrap(element.getRootNode().getElementById(id))).filter(Boolean);
  return fold(referred?.map(spokenText).join(" ")) || fold(element.getAttribute("aria-label")) || nativeName(element);
}

function nativeName(element) {
  const tag = element.localName;
  if (tag === "img") return fold(element.alt);
  if (tag === "option" || tag === "optgroup") return fold(element.label);
  if (CAPTION_TAGS.has(tag)) {
    const caption = element.querySelector(`:scope > ${CAPTION_TAGS.get(tag)}`);
    return caption ? fold(spokenText(caption)) : "";
  }
  if (!("labels" in element)) return "";
  const label = fold(labelsOf(element).map(spokenText).join(" "));
  if (label || tag !== "input" || INPUT_ROLES[element.type] !== "button") return label;
  return fold(element.alt || element.getAttribute("value") || DEFAULT_CAPTIONS[element.type] || "");
}

// `element.labels` would search the whole document for each element, so each snapshot builds an index.
const labelsByRoot = new Map();
function labelsOf(control) {
  const root = control.getRootNode();
  if (!labelsByRoot.has(root)) labelsByRoot.set(root, Map.groupBy(root.querySelectorAll("label"), (label) => label.control));
  return labelsByRoot.get(root).get(control) ?? [];
}

function spokenText(element) {
  const given = element.getAttribute("aria-label") || element.getAttribute("alt");
  if (given) return given;
  const parts = childrenOf(element).map((child) => {
    if (child.nodeType === Node.TEXT_NODE) return child.data;
    if (child.nodeType !== Node.ELEMENT_NODE || child.ariaHidden === "true") return "";
    if (UNSPOKEN.has(child.localName)) return " ";
    const style = styleOf(child);
    if (style.display === "none") return "";
    const [before, after] = style.display === "inline" ? scriptMarks(child, style) : [" ", " "];
    return before + spokenText(child) + after;
  });
  return parts.join("");
}

function statesOf(element, role) {
  const stated = (name) => element.getAttribute(`aria-${name}`);
  const isToggle = element.localName === "input" && TOGGLES.has(element.type);
  const states = {
    checked: isToggle ? (element.indeterminate ? "mixed" : element.checked) : stated("checked"),
    disabled: element.matches(":disabled:not(fieldset)") || stated("disabled"),
    expanded: element.localName === "summary" ? element.parentNode.open : stated("expanded"),
    invalid: stated("invalid"),
    level: stated("level") ?? (role === "heading" && element.localName.match(/^h(\d)$/)?.[1]),
    pressed: stated("pressed"),
    required: element.required === true || stated("required"),
    selected: element.localName === "option" ? element.selected : stated("selected"),
  };
  let text = "";
  for (const name in states) {
    const value = states[name] ? fold(`${states[name]}`) : "false";
    if (value !== "false") text += value === "true" ? ` [${name}]` : ` [${name}=${value}]`;
  }
  return text;
}
