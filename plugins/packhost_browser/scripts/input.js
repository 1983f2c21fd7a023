// What the tools that act need to know of an element.

// The point at which a click would surely land on it, as things stand. Null leaves the matter to Playwright.
function aim(element) {
  if (!element || window !== window.top || element.closest(":disabled, [aria-disabled=true]")) return null;
  const isMoving = (animation) => animation.playState === "running" && animation.effect.target?.contains(element);
  return document.getAnimations().some(isMoving) ? null : exposedMiddle(element);
}

function exposedMiddle(element) {
  const [box] = element.getClientRects();
  if (!box) return null;
  const point = [Math.round(box.x + box.width / 2), Math.round(box.y + box.height / 2)];
  return element.contains(element.getRootNode().elementFromPoint(...point)) ? point : null;
}

// A styled checkbox or radio is out of the pointer's reach, and a click in its label could land on a link there.
function toggleIfDrawnByLabel(element) {
  const control = element.control ?? element;
  const label = Array.prototype.find.call(control.labels ?? [], (label) => label.checkVisibility());
  if (!label || is(control, ":disabled")) return false;
  label.scrollIntoViewIfNeeded();
  if (exposedMiddle(control) || !exposedMiddle(label)) return false;
  control.focus({ preventScroll: true });
  control.click();
  return true;
}

// Null for no element.
function kindOf(element) {
  const control = element?.control ?? element;
  if (!control) return null;
  if (/checkbox|radio|switch/.test(`${control.role} ${control.type}`)) return "toggle";
  if (control.localName !== "input") return control.localName;
  return isPassword(control) ? "password" : control.type;
}

// Scrolls the nearest box that can, as a wheel over the element or the middle of the page would.
function scroll({ ref, right, down }) {
  const canScroll = (box) =>
    /auto|scroll/.test(getComputedStyle(box).overflow) &&
    (right ? box.scrollWidth > box.clientWidth : box.scrollHeight > box.clientHeight);
  let box = ref ? elementOf(ref) : document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  if (!right && !down) box.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  while (box && !canScroll(box)) box = box.parentElement ?? box.getRootNode().host;
  box ??= document.scrollingElement;
  box.scrollBy({ left: right, top: down, behavior: "instant" });
  return [Math.round(box.scrollTop), box.scrollHeight - box.clientHeight];
}
