// Sends a snapshot as a patch on the one before, since carrying a big page to the host takes longer than reading it.

let sent = { version: null, lines: [] };

// Returns the lines as a list of new lines, and of [start, end] ranges to copy from the version that the host holds.
function patchFor(lines, { held, version }) {
  const old = sent.version === held ? sent.lines : [];
  sent = { version, lines };
  const patch = [];
  let indexes;
  let range = null;
  for (const line of lines) {
    if (range && old[range[1]] === line) {
      range[1]++;
      continue;
    }
    const start = line === old[0] ? 0 : old.length ? (indexes ??= indexesOf(old)).get(line) : undefined;
    range = start === undefined ? null : [start, start + 1];
    patch.push(range ?? line.toWellFormed());
  }
  return patch;
}

function indexesOf(lines) {
  const indexes = new Map();
  lines.forEach((line, index) => indexes.set(line, index));
  return indexes;
}
