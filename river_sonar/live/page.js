// Keeps the page up to date, and sends its buttons' requests.
"use strict";

const REFRESH_MS = 2000;
const TIMEOUT_MS = 30000;
const REPLY_MS = 6000;

const folds = new Map(); // the reader's own choices, which outlast a refresh
let isPressing = false;
let nRefreshes = 0;
let replyTimer;

// A page opened as https://user:token@host may not fetch relative addresses.
const address = (path) => new URL(path, location.origin + location.pathname);
const request = (path, options) =>
  fetch(address(path), { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });

async function refresh() {
  const number = ++nRefreshes;
  let fresh = null;
  try {
    fresh = new DOMParser().parseFromString(await (await request("")).text(), "text/html");
  } catch {
    // The banner below says so.
  }
  const parts = fresh?.querySelector("main")?.children;
  document.getElementById("stale").hidden = Boolean(parts);
  if (!parts || isPressing || number !== nRefreshes) return;
  document.title = fresh.title;
  for (const [id, isOpen] of folds) fresh.getElementById(id)?.toggleAttribute("open", isOpen);
  const shown = [...document.querySelector("main").children];
  const focused = document.activeElement?.dataset.post;
  [...parts].forEach((part, place) => {
    if (!part.isEqualNode(shown[place])) shown[place].replaceWith(part);
  });
  for (const button of document.querySelectorAll("button")) {
    if (button.dataset.post === focused) button.focus({ preventScroll: true });
  }
}

async function press(button) {
  const reply = document.getElementById("reply");
  button.disabled = true;
  try {
    const options = { method: "POST", headers: { "X-River-Sonar": "button" } };
    reply.textContent = (await (await request(button.dataset.post, options)).json()).message;
  } catch {
    reply.textContent = "No answer came, so this may not have been done.";
  }
  reply.hidden = false;
  clearTimeout(replyTimer);
  replyTimer = setTimeout(() => (reply.hidden = true), REPLY_MS);
  await refresh();
}

document.addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  if (fold) folds.set(fold.id, !fold.open);
  const button = target.closest("button");
  if (button) press(button);
});
// A button that is replaced under a finger loses the press.
document.addEventListener("pointerdown", ({ button }) => (isPressing = button === 0));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(end, () => (isPressing = false));
}

(async () => {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    await refresh();
  }
})();
