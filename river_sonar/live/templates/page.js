// Keeps the page up to date in place, and sends its buttons' requests.
"use strict";

const REFRESH_MS = 2000;
const TYPING_MS = 200;
const TIMEOUT_MS = 30000;
const REPLY_MS = 30000;
const SETTLE_MS = 1200; // for a person to notice that a button has moved
const DOUBLE_TAP_MS = 600;

const byId = (id) => document.getElementById(id);
const buttons = () => [...document.querySelectorAll("button[data-post]")];

let nRefreshes = 0;
let busyUntil = 0;
let mouse = null;
let intruder = null; // a button that came to lie under a mouse that was at rest
let replyTimer, typingTimer;

// A page opened as https://user:token@host may not fetch relative addresses.
const address = (path) => new URL(path, location.origin + location.pathname + location.search);
const request = (url, options) =>
  fetch(url, {
    ...options,
    headers: { "X-River-Sonar": "page" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });

// Bringing the page up to date.

async function refresh(isAskedFor) {
  const number = ++nRefreshes;
  const url = address("");
  for (const fold of document.querySelectorAll(".incident[open]")) {
    url.searchParams.append("unfolded", fold.id.slice(1));
  }
  let fresh, status;
  try {
    const response = await request(url);
    status = response.status;
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // The banner says so.
  }
  if (number !== nRefreshes) return;
  const main = fresh?.body.dataset.root && fresh.querySelector("main");
  guarded(isAskedFor, () => {
    byId("stale").hidden = Boolean(main);
    if (main) {
      document.title = fresh.title;
      morph(document.querySelector("main"), main);
    } else {
      byId("stale").firstChild.textContent = `${failure(status)}, so this page is out of date.`;
    }
  });
}

function failure(status) {
  if (status === 401) return "The service now needs its token, which a reload asks for";
  if (status === 403) return "The service refuses this address";
  return status === 500 ? "The service could not draw this page" : "The service does not answer";
}

// Only what differs is touched, so that focus, selected text, typing and folds stay as they are.
function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data && !isSelected(shown)) shown.data = fresh.data;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "aria-disabled"].includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const spare = new Map([...shown.childNodes].map((child) => [identity(child), []]));
  for (const child of shown.childNodes) spare.get(identity(child)).push(child);
  const children = [...fresh.childNodes].map((child) => {
    const known = spare.get(identity(child))?.shift();
    if (known) morph(known, child);
    return known ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // Moving a node would end its focus or selection, so the others move around it.
  let next = shown.firstChild;
  for (const child of children) {
    const stays = child === next || (child.parentNode === shown && isInUse(child) && follows(child, next));
    if (stays) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

const identity = (node) => `${node.nodeName} ${node.id ?? ""}`;
const isSelected = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);
const isInUse = (node) => node.contains(document.activeElement) || isSelected(node);
const follows = (node, other) => other?.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;

// A button answers only what the person saw: it rests after it appears, moves or changes.

const resting = new WeakMap();

function rest(button, milliseconds) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(resting.get(button));
  resting.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), milliseconds));
}

function guarded(isAskedFor, change) {
  const before = new Map(buttons().map((one) => [one, [one.dataset.post, one.getBoundingClientRect()]]));
  const hovered = underMouse();
  change();
  for (const button of buttons()) {
    const [post, was] = before.get(button) ?? [];
    const { x, y, width, height } = button.getBoundingClientRect();
    const hasStayed = was && Math.abs(x - was.x) <= width / 2 && Math.abs(y - was.y) <= height / 2;
    if (post !== button.dataset.post || !hasStayed) rest(button, SETTLE_MS);
  }
  if (underMouse() !== hovered) intruder = isAskedFor ? null : underMouse();
}

const underMouse = () => mouse && document.elementFromPoint(...mouse)?.closest("button[data-post]");

async function press(button) {
  busyUntil = Infinity;
  let reply = { message: "No answer came, so this may not have been done." };
  try {
    const body = button.form && new URLSearchParams(new FormData(button.form));
    const response = await request(address(button.dataset.post), { method: "POST", body });
    const isRefused = [401, 403].includes(response.status);
    reply = isRefused ? { message: `${failure(response.status)}. Nothing was changed.` } : await response.json();
  } catch {
    // The reply says so.
  }
  busyUntil = performance.now() + DOUBLE_TAP_MS;
  say(reply);
  byId("reply").focus({ preventScroll: true });
  await refresh(true);
}

function say({ message, undo }) {
  guarded(true, () => {
    byId("reply").hidden = false;
    byId("reply").firstElementChild.textContent = message;
    byId("undo").hidden = !undo;
    byId("undo").dataset.post = `${document.body.dataset.root}/incidents/${undo}/undo`;
  });
  clearTimeout(replyTimer);
  replyTimer = setTimeout(closeReply, REPLY_MS);
}

const closeReply = (isAskedFor) => guarded(isAskedFor, () => (byId("reply").hidden = true));

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const isBusy = performance.now() < busyUntil;
  // A second tap may land on anything, such as a link or the reply's own buttons.
  if (button || (isBusy && event.detail > 1)) event.preventDefault();
  if (!button || isBusy || button.hasAttribute("aria-disabled")) return;
  if (button.id === "close") return closeReply(true);
  if (button === intruder && event.detail) {
    intruder = null;
    return say({ message: "This button moved under the pointer. Check it, and press again." });
  }
  if (button.form?.reportValidity() ?? true) press(button);
});

document.addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  mouse = pointerType === "mouse" ? [clientX, clientY] : null;
  if (underMouse() !== intruder) intruder = null;
});

// Only the charts of open folds are sent.
document.addEventListener("toggle", ({ target }) => {
  if (target.open && !target.querySelector(".chart")) refresh(true);
}, true);

document.addEventListener("input", ({ target }) => {
  if (target.id !== "search") return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => {
    const query = target.value ? `?${new URLSearchParams({ q: target.value })}` : "";
    const url = new URL(location.href);
    [url.search, url.hash] = [query, ""];
    history.replaceState(null, "", url);
    refresh(true);
  }, TYPING_MS);
});

(async () => {
  for (const button of buttons()) rest(button, DOUBLE_TAP_MS);
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    await refresh(false);
  }
})();
