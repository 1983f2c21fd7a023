// Markdown's notation for each tag. Nothing is escaped, which reads better and keeps passwords recognisable for masking.
//
// A piece of text asks for a new line or a paragraph by the white space at its ends, which `joined` merges.

const GAPS = ["", " ", "\n", "  \n", "\n\n"];
const [SPACE, LINE, HARD_BREAK, PARAGRAPH] = [1, 2, 3, 4];

// Not a no-break space, with which pages indent code.
const isGap = (character) => character === " " || character === "\n";

function gapIn(space) {
  const first = space.indexOf("\n");
  if (first < 0) return space ? SPACE : 0;
  return space.includes("\n", first + 1) ? PARAGRAPH : space.startsWith("  ") ? HARD_BREAK : LINE;
}

// Joins pieces, with the widest gap that either neighbour asks for. Two line breaks in a row make a paragraph.
function joined(pieces) {
  let text = "";
  let gap = 0;
  for (const piece of pieces) {
    let [start, end] = [0, piece.length];
    while (start < end && isGap(piece[start])) start++;
    while (start < end && isGap(piece[end - 1])) end--;
    const before = gapIn(piece.slice(0, start));
    gap = gap === HARD_BREAK && before === HARD_BREAK ? PARAGRAPH : Math.max(gap, before);
    if (start === end) continue;
    text += GAPS[gap] + piece.slice(start, end);
    gap = gapIn(piece.slice(end));
  }
  return text + GAPS[gap];
}

const oneLine = (text) => text.replace(/\s+/g, " ").trim();
const paragraph = (text) => `\n\n${text.trim()}\n\n`;
const indented = (text, width) => text.trim().replace(/\n(?!\n)/g, `\n${" ".repeat(width)}`);

// Puts marks around text, and leaves the white space at its ends outside them.
function marked(text, before, after = before) {
  const body = text.trim();
  const start = text.length - text.trimStart().length;
  return body ? text.slice(0, start) + before + body + after + text.slice(start + body.length) : text;
}

// Returns more backticks than any run of them in the text.
function ticksFor(text, fewest) {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), fewest));
}

function codeSpan(text) {
  const ticks = ticksFor(text, 1);
  return ticks === "`" ? marked(text, ticks) : marked(text, `${ticks} `, ` ${ticks}`);
}

function codeBlock(text) {
  const fence = ticksFor(text, 3);
  return text.trim() && paragraph(`${fence}\n${text.replace(/^[ \n]*\n/, "").trimEnd()}\n${fence}`);
}

function link(text, element) {
  const url = addressIn(element, "href");
  return !url ? text : text.trim() === url ? marked(text, "<", ">") : marked(text, "[", `](${url})`);
}

function picture(_, element, { isOneLine }) {
  const [alt, url] = [element.getAttribute("alt") ?? "", addressIn(element, "src")];
  return isOneLine || !(alt || url) ? alt : `![${alt}](${url})`;
}

function video(text, element, { isOneLine }) {
  const url = !isOneLine && addressIn(element.querySelector("source[src]") ?? element, "src");
  return url ? `[${text.trim()}](${url})` : text;
}

function heading(text, element, { isOneLine }) {
  return paragraph(isOneLine || !text.trim() ? text : `${"#".repeat(element.localName[1])} ${oneLine(text)}`);
}

function quotation(text, _, { isOneLine }) {
  return paragraph(isOneLine || !text.trim() ? text : text.trim().replace(/^(?=(.?))/gm, (_, next) => (next ? "> " : ">")));
}

const list = (text, _, { isInItem }) => (isInItem ? `\n${text.trim()}\n` : paragraph(text));

function listItem(text, element, { numbering }) {
  if (numbering) numbering.last = element.hasAttribute("value") ? element.value : numbering.last + numbering.step;
  const bullet = numbering ? `${numbering.last}. ` : "- ";
  return text.trim() && `\n${bullet}${indented(text, bullet.length)}\n`;
}

function numberingOf(list) {
  if (!list.reversed) return { last: list.start - 1, step: 1 };
  const first = list.hasAttribute("start") ? list.start : list.querySelectorAll(":scope > li").length;
  return { last: first + 1, step: -1 };
}

const forTags = (tags, value) => tags.split(" ").map((tag) => [tag, value]);

// Each takes the Markdown of an element's content, the element, and the context that the element is in.
const INLINE_NOTATIONS = new Map([
  ...forTags("b strong", (text) => marked(text, "**")),
  ...forTags("em i", (text) => marked(text, "*")),
  ...forTags("del s", (text) => marked(text, "~~")),
  ...forTags("code kbd samp", codeSpan),
  ["a", link],
  ["img", picture],
  ["q", (text) => marked(text, '"')],
  ["video", video],
]);
const BLOCK_NOTATIONS = new Map([
  ...forTags("article div p section", paragraph),
  ...forTags("h1 h2 h3 h4 h5 h6", heading),
  ...forTags("menu ol ul", list),
  ["blockquote", quotation],
  ["dd", (text, _, { isOneLine }) => text.trim() && `\n${isOneLine ? "" : ":   "}${indented(text, 4)}\n`],
  ["dt", (text) => `\n\n${oneLine(text)}\n`],
  ["hr", () => paragraph("---")],
  ["li", listItem],
  ["pre", codeBlock],
]);

// What an element changes in the context of its content.
const CONTEXTS = new Map([
  ...forTags("code kbd samp", () => ({ isCode: true })),
  ...forTags("h1 h2 h3 h4 h5 h6", () => ({ isOneLine: true })),
  ...forTags("menu ul", () => ({ numbering: null })),
  ["li", () => ({ isInItem: true })],
  ["ol", (element) => ({ numbering: numberingOf(element) })],
  ["pre", () => ({ isCode: true, isPreformatted: true })],
]);

// Markdown cannot nest tables, so one in a cell becomes "a, b; c, d".
function tableText(lines, { isInCell }) {
  if (isInCell) return paragraph(lines.map((line) => line.join(", ")).join("; "));
  const rows = lines.map((line) => `| ${line.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`);
  rows.splice(1, 0, `|${" --- |".repeat(lines[0].length)}`);
  return paragraph(rows.join("\n"));
}
