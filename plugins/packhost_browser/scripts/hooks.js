// Counts the work that a page has put off: timers, animation frames and reads of a body. settle.js asks about it.
//
// Work that such a callback puts off in turn belongs to the same chain. An action waits only for the chains that
// began after it did, so a clock or a polling loop that was already running delays nothing.
//
// This file shares the page's world, and runs before the page's scripts. Code that runs later must use no global and
// no inherited method, since the page may have replaced it. That includes spreading and destructuring an array.

const HORIZON = 1000; // A timer that is due this long after the last change is not part of the action.
const IDLE_TURNS = 3; // A chain that has run this often and changed nothing is only polling.
const CARETS = ".cursor, .caret, .CodeMirror-cursors"; // Code editors draw their own, and blink it with an interval.

const { apply } = Reflect;
const detach = (method) => Function.prototype.call.bind(method);
const getterOf = (type, name) => detach(Object.getOwnPropertyDescriptor(type.prototype, name).get);
const now = performance.now.bind(performance);
const newTable = () => ({ __proto__: null });

const timers = newTable();
const frames = newTable();
const reads = newTable();
let running = null;
let changes = 0;
let changedAt = -1;

const detailOf = getterOf(CustomEvent, "detail");
const sayBusy = detach(Event.prototype.preventDefault);
const listen = addEventListener.bind(window, "packhost-busy", (event) => isBusy(detailOf(event)) && sayBusy(event));
listen();

const attributeOf = getterOf(MutationRecord, "attributeName");
const targetOf = getterOf(MutationRecord, "target");
const matches = detach(Element.prototype.matches);
function isBlink(records) {
  for (let n = 0; n < records.length; n++) {
    if (attributeOf(records[n]) !== "style" || !matches(targetOf(records[n]), CARETS)) return false;
  }
  return true;
}

const observer = new MutationObserver((records) => {
  if (running?.repeat && isBlink(records)) {
    running.repeat.isClock = true;
    return;
  }
  changes++;
  changedAt = now();
  listen(); // `document.open` removes every listener.
});
const observe = observer.observe.bind(observer);
function watch(root) {
  observe(root, { __proto__: null, subtree: true, childList: true, attributes: true, characterData: true });
  return root;
}
watch(document);

function wrap(owner, name, handler) {
  owner[name] = new Proxy(owner[name], { __proto__: null, apply: handler });
}
wrap(Element.prototype, "attachShadow", (original, self, values) => watch(apply(original, self, values)));

const plan = (delay, parent) => ({
  began: parent?.began ?? now(),
  due: now() + delay,
  idle: parent?.changes === changes ? parent.idle + 1 : 0,
  isClock: parent !== null && delay >= HORIZON,
  changes,
  repeat: null, // An interval's next turn.
});

// A loop that awaits a timer sets the next one a few microtasks after the callback returns.
async function leave(job) {
  for (let hop = 0; hop < 8; hop++) await null;
  if (running === job) running = null;
}

function track(jobs, start, cancel, repeats) {
  wrap(window, start, (original, self, values) => {
    const callback = values[0];
    if (typeof callback !== "function") return apply(original, self, values);
    const delay = +values[1] || 0;
    let job = plan(delay, running);
    job.isClock ||= repeats && delay >= HORIZON;
    values[0] = function () {
      leave((running = job));
      if (repeats) jobs[id] = job = running.repeat = plan(delay, job);
      else delete jobs[id];
      return apply(callback, this, arguments);
    };
    const id = apply(original, self, values);
    jobs[id] = job;
    return id;
  });
  wrap(window, cancel, (original, self, values) => {
    if (typeof values[0] === "number") delete jobs[values[0]];
    return apply(original, self, values);
  });
}
track(timers, "setTimeout", "clearTimeout", false);
track(timers, "setInterval", "clearInterval", true);
track(frames, "requestAnimationFrame", "cancelAnimationFrame", false);

// The browser never reports the end of a fetch whose body goes unread, so we wait for the reading instead.
const firstReads = new WeakMap();
const firstReadOf = firstReads.get.bind(firstReads);
const setFirstRead = firstReads.set.bind(firstReads);
let readCount = 0;
async function trackRead(original, self, values) {
  const id = readCount++;
  setFirstRead(self, (reads[id] = firstReadOf(self) ?? now()));
  try {
    return await apply(original, self, values);
  } finally {
    delete reads[id];
  }
}
for (const name of ["arrayBuffer", "blob", "json", "text"]) wrap(Response.prototype, name, trackRead);
wrap(ReadableStreamDefaultReader.prototype, "read", trackRead);
for (const name of ["arrayBuffer", "text"]) wrap(Blob.prototype, name, trackRead); // As a page reads an upload.

// Whether work that began after `since` is pending, or the document has changed after `unchangedSince`.
function isBusy({ since, asked, isDrawn, unchangedSince }) {
  const horizon = (asked > changedAt ? asked : changedAt) + HORIZON;
  const isDue = (job) => job.began >= since && job.due <= horizon && job.idle < IDLE_TURNS && !job.isClock;
  for (const id in reads) if (reads[id] >= since) return true;
  for (const id in timers) if (isDue(timers[id])) return true;
  for (const id in frames) if (isDrawn && isDue(frames[id]) && now() - frames[id].due < HORIZON / 4) return true;
  return changedAt > unchangedSince;
}
