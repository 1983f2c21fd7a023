// Reads a document's text and links, with its shadow trees in place and its addresses made absolute.

const UNREAD = new Set(["script", "style", "noscript", "template"]);
const FIELDS = new Set(["input", "select", "textarea"]);
const DEEPEST = 120; // Each level of a list or a quotation rewrites all in it, so what lies deeper keeps only text and links.
const LONGEST_REPEATED = 200; // A merged cell with more text than this is written only once.

let shownFrames = [];
const frameAt = (index) => shownFrames[index];

const collapsed = (text) => text.replace(/[ \t\r\n]{2,}|[\t\r]/g, (space) => (space.includes("\n") ? "\n" : " "));
const plain = (text, context) => (context.isPreformatted ? text : collapsed(text));

// Returns what is drawn as Markdown, in a list of text and of the frames between. `isInCell` is for a frame in a table.
function markdown({ mask, isInCell }) {
  const tabled = new Set();
  const frames = [];
  const mark = randomKey(); // For a frame's place. No page can guess it.
  let depth = 0;
  shownFrames = [];

  function markdownOf(node, isVisible, context) {
    const { nodeType } = node;
    if (nodeType === Node.TEXT_NODE) return isVisible ? plain(node.data, context) : "";
    const tag = node.localName;
    if (nodeType !== Node.ELEMENT_NODE || UNREAD.has(tag) || tabled.has(node)) return "";
    const style = styleOf(node);
    const { display } = style;
    if (display === "none") return "";
    isVisible = style.visibility === "visible";
    if (FIELDS.has(tag)) return isVisible ? plain(` ${fieldText(node, mask)} `, context) : "";
    if (tag === "math") return isVisible ? plain(` ${formulaOf(node)} `, context) : "";
    if (tag === "svg") return isVisible ? plain(labelsIn(node), context) : "";
    if (tag === "br") return context.isPreformatted ? "\n" : GAPS[HARD_BREAK];
    if (tag === "iframe" || tag === "frame") {
      if (!(isVisible && node.offsetWidth && node.offsetHeight)) return "";
      frames.push({ index: shownFrames.push(node) - 1, isInCell: context.isInCell });
      return paragraph(`${mark}:${frames.length - 1}${mark}:`);
    }
    const table = depth <= DEEPEST && isTable(node) ? tableOf(node, context) : "";
    const within = CONTEXTS.has(tag) ? { ...context, ...CONTEXTS.get(tag)(node) } : context;
    const isInline = /^(inline|contents|ruby)/.test(display);
    const [before, after] = isVisible && display.startsWith("inline") ? scriptMarks(node, style) : ["", ""];
    let text = before + contentOf(node, isVisible, within) + after;
    if (table) return joined([paragraph(text), table]); // What is left, such as a caption, goes above the table.
    if (context.isPreformatted) return isInline || text.endsWith("\n") ? text : `${text}\n`;
    const items = LIST_ROLES.has(node.role) && shownItemsOf(node);
    if (items) return joined([paragraph(`(Only ${items} are shown. Scroll the list for the rest.)`), paragraph(text)]);
    if (depth > DEEPEST && tag !== "a") return isInline ? text : paragraph(text);
    if (BLOCK_NOTATIONS.has(tag)) return BLOCK_NOTATIONS.get(tag)(text, node, context);
    if (INLINE_NOTATIONS.has(tag) && !context.isCode) text = INLINE_NOTATIONS.get(tag)(text, node, context);
    return !isInline ? paragraph(text) : display.startsWith("inline-") ? `${text} ` : text;
  }

  function contentOf(element, isVisible, context) {
    depth++;
    const pieces = childrenOf(element).map((child) => markdownOf(child, isVisible, context));
    depth--;
    return pieces.length === 1 || context.isPreformatted ? pieces.join("") : joined(pieces);
  }

  function cellText(cell, context) {
    if (FIELDS.has(cell.localName) || cell.localName === "a") return oneLine(markdownOf(cell, true, context));
    return oneLine(contentOf(cell, styleOf(cell).visibility === "visible", context));
  }

  // Markdown has no merged cells and one row of headings. So a merged cell is repeated, and headings are joined.
  function tableOf(table, context) {
    const rows = rowsOf(table);
    if (isLayout(table, rows)) return "";
    const { columns, slots } = layOut(rows);
    if (!columns.length) return "";
    const inCell = { ...context, isInCell: true, isOneLine: true };
    const textOf = (cell) => (cell.text ??= cellText(cell.element, inCell));
    function textAt(cell, y, x) {
      if (!cell) return "";
      if (cell.top === y && cell.left === columns[x]) return textOf(cell);
      const isBanner = slots[y][0] === cell && slots[y].at(-1) === cell && cell.top === y;
      if (isBanner) return "";
      cell.isLong ??= fold(cell.element.textContent).length > LONGEST_REPEATED || textOf(cell).length > 10 * LONGEST_REPEATED;
      return cell.isLong ? (cell.top < y ? "(as above)" : "(as on the left)") : textOf(cell);
    }
    const headings = countHeadings(rows);
    const lines = slots.map((row, y) => row.map((cell, x) => (y < headings && cell?.top < y ? "" : textAt(cell, y, x))));
    if (headings > 1) {
      const above = lines.splice(0, headings);
      lines.unshift(columns.map((_, x) => above.map((line) => line[x]).filter(Boolean).join(" / ")));
    }
    for (const row of rows) for (const part of row.element.localName === "tr" ? [row.element] : row.cells) tabled.add(part);
    const part = shownPartOf(table);
    const note = part && paragraph(`(Only ${part} are shown. Scroll the grid, or turn its page, for the rest.)`);
    return joined([note, tableText(lines, context)]);
  }

  const text = markdownOf(document.body ?? document.documentElement, true, { isInCell, isOneLine: isInCell });
  const pieces = (isInCell ? oneLine(text).replace(/(?<!\\)\|/g, "\\|") : text.trim()).split(`${mark}:`);
  return pieces.map((piece, position) => (position % 2 ? frames[piece] : piece));
}

// Returns the words that a chart or a diagram draws.
function labelsIn(svg) {
  const labels = Array.from(svg.querySelectorAll("text, foreignObject")).filter((label) => label.checkVisibility());
  return labels.map((label) => ` ${fold(label.textContent)} `).join("");
}

function fieldText(field, mask) {
  if (field.localName === "select") return Array.from(field.selectedOptions, (option) => option.label).join(", ");
  if (field.type === "checkbox" || field.type === "radio") return field.checked ? "[x]" : "[ ]";
  if (field.type === "file") return Array.from(field.files, (file) => file.name).join(", ");
  return isPassword(field) ? field.value && mask : field.value;
}

// Hidden links count too, because a menu hides its links until it opens.
function links() {
  return Array.from(descendantsOf(document.documentElement)).flatMap((node) => {
    const url = (node.localName === "a" || node.localName === "area") && addressIn(node, "href");
    if (!url) return [];
    const labelled = node.matches("[aria-label], [alt], [title]") ? node : node.querySelector("[aria-label], [alt]");
    const label = ["aria-label", "alt", "title"].map((name) => wrap(labelled)?.getAttribute(name)).find(Boolean);
    return [[url, fold(node.innerText ?? "") || fold(label ?? node.textContent)]];
  });
}

function* passwordsIn(root) {
  for (const element of Array.from(root.querySelectorAll("*"), wrap)) {
    if (isPassword(element)) yield element.value;
    if (element.shadowRoot) yield* passwordsIn(element.shadowRoot);
  }
}

const describe = () => ({ title: fold(document.title), passwords: [...passwordsIn(document)] });
const pageSize = () => [document.documentElement.scrollWidth, document.documentElement.scrollHeight];

function match({ pattern, lines }) {
  const regex = new RegExp(pattern, "i");
  return lines.split("\n").flatMap((line, index) => (regex.test(line) ? index : []));
}
