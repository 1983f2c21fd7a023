// Sends a long result in pieces. The host's event loop decodes each message in one go, and does nothing else meanwhile.

const PIECE_LENGTH = 500_000;
const LONGEST_KEPT = 60_000; // Nobody comes for the pieces if the call was given up.
const unsent = new Map();

// Returns a result as JSON text or, if that is long, the keys under which `piece` gives its pieces.
function reply(result) {
  const text = JSON.stringify(result ?? null);
  if (text.length <= PIECE_LENGTH) return text;
  const keys = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_LENGTH;
    if (text.codePointAt(end - 1) > 0xffff) end++; // Half of a surrogate pair would not survive the trip.
    keys.push(randomKey());
    unsent.set(keys.at(-1), text.slice(start, end));
  }
  setTimeout(() => keys.forEach((key) => unsent.delete(key)), LONGEST_KEPT);
  return keys;
}

function piece(key) {
  const text = unsent.get(key);
  if (!unsent.delete(key)) throw Error("The page was replaced while it was being read. Try again.");
  return text;
}
