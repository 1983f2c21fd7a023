// Remembers what the last snapshot made of each element, so that the next one repeats only what has changed.
//
// A visit is reused only if all that went into it is the same:
// - The markup in the element, which a MutationObserver watches.
// - Whether and how it is drawn. CSS changes that with no mutation, as on a hover, so every element is asked each time.
// - The answers to its probes. Anything else that a snapshot reads, such as a field's value, must go through `probe`.

const INHERITED_ATTRIBUTES = new Set(["contenteditable", "disabled", "open"]);

// The elements that have a mutation in them, and those whose descendants are all affected too.
let mutated = new WeakSet();
let replaced = new WeakSet();

const containerOf = (node) => wrap(node instanceof ShadowRoot ? node.host : node.parentNode);

function noteMutations(records) {
  for (const { target, addedNodes, attributeName } of records) {
    for (const node of addedNodes) replaced.add(wrap(node));
    if (INHERITED_ATTRIBUTES.has(attributeName)) replaced.add(wrap(target));
    for (let node = wrap(target); node && !mutated.has(node); node = containerOf(node)) mutated.add(node);
  }
}

const mutations = new MutationObserver(noteMutations);
const watch = (root) => mutations.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });

function isDrawn(element, display) {
  if (display === "none") return false;
  return display === "contents" || element.checkVisibility() || /^opt(ion|group)$/.test(element.localName);
}

class Visit {
  inner = []; // The visits to the element's children.
  output = []; // The nodes and text that the element adds to its parent's.
  isStale = false;
  #probes = null;

  constructor(element, inPointer) {
    this.element = element;
    this.inPointer = inPointer;
    this.style = styleOf(element);
    this.display = this.style.display;
    this.isDrawn = isDrawn(element, this.display);
    this.visibility = this.isDrawn && this.style.visibility;
    this.cursor = this.isDrawn && this.style.cursor;
    this.shadowRoot = element.shadowRoot;
    if (this.shadowRoot) watch(this.shadowRoot);
  }

  // Asks a question of the element and its style. The visit is reused only while the answer stays the same.
  probe(question) {
    const answer = question(this.element, this.style);
    (this.#probes ??= []).push({ question, answer });
    return answer;
  }

  // Marks each visit from this one down that cannot be reused, and returns whether this one is such.
  expire() {
    if (replaced.has(this.element)) {
      this.inner = [];
      this.isStale = true;
    }
    for (const visit of this.inner) if (visit.expire()) this.isStale = true;
    return (this.isStale ||= mutated.has(this.element) || !this.#looksTheSame());
  }

  #looksTheSame() {
    const { element, style, display } = this;
    if (style.display !== display || isDrawn(element, display) !== this.isDrawn) return false;
    if (!this.isDrawn) return true;
    if (style.visibility !== this.visibility || style.cursor !== this.cursor) return false;
    if (element.shadowRoot !== this.shadowRoot) return false;
    return !this.#probes?.some(({ question, answer }) => question(element, style) !== answer);
  }
}

let latest = {};

// Begins a visit to the document's top element. Returns it, with the previous one if parts of that may be reused.
function revisit(top) {
  watch(document);
  noteMutations(mutations.takeRecords());
  // These decide how every link is written, and what can be edited.
  const setting = [location.href.split("#")[0], document.baseURI.split("#")[0], top.isContentEditable].join();
  const earlier = latest.visit?.element === top && latest.setting === setting ? latest.visit : null;
  earlier?.expire();
  [mutated, replaced] = [new WeakSet(), new WeakSet()];
  latest = { setting, visit: new Visit(top, false) };
  return [latest.visit, earlier];
}
