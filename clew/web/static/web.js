"use strict";
// Keeps a live page up to date: fetches it again, and swaps each part whose HTML has changed.

const POLL_MS = 700;
const partsOf = (page) => new Map([...page.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
const isLive = (page) => page.querySelector("meta[name=live]") !== null;
const served = new Map([...partsOf(document)].map(([name, part]) => [name, part.innerHTML]));
const label = (element) => (element.querySelector("span, bdi") ?? element).textContent;

function swap(part, fresh) {
  // What the reader has unfolded, and where the keyboard is, outlast the swap.
  const folds = new Map([...part.querySelectorAll("summary")].map((each) => [label(each), each.parentNode.open]));
  const focused = part.contains(document.activeElement) ? label(document.activeElement) : null;
  part.replaceChildren(...fresh.childNodes);
  for (const summary of part.querySelectorAll("summary")) {
    summary.parentNode.open = folds.get(label(summary)) ?? summary.parentNode.open;
  }
  [...part.querySelectorAll("a, button, summary")].find((each) => label(each) === focused)?.focus({preventScroll: true});
}

// A click is lost if its button is replaced between the press and the release.
let pressed = false;
addEventListener("pointerdown", () => { pressed = true; });
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => { pressed = false; });

async function refresh() {
  const response = await fetch(location.href);
  if (response.status === 401 || response.status === 404) {
    location.reload();
    return false;
  }
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = partsOf(page);
  if (pressed || !fresh.size) return true;
  for (const [name, part] of partsOf(document)) {
    const html = fresh.get(name).innerHTML;
    if (html !== served.get(name)) swap(part, fresh.get(name));
    served.set(name, html);
  }
  return isLive(page);
}

async function poll() {
  let again = true;
  const offline = document.getElementById("offline");
  try {
    if (!document.hidden) again = await refresh();
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  if (again) setTimeout(poll, POLL_MS);
}

if (isLive(document)) setTimeout(poll, POLL_MS);

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
