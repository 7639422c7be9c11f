"use strict";
// Keeps a live page up to date: fetches it again, and swaps each part whose HTML has changed.

const partsOf = (page) => new Map([...page.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
const pollTime = (page) => Number(page.querySelector("meta[name=live]")?.content ?? 0); // 0 unless it is live
const served = new Map([...partsOf(document)].map(([name, part]) => [name, part.innerHTML]));
const label = (element) => (element.querySelector("span, bdi") ?? element).textContent;

function swap(part, fresh) {
  // Open <details> and the keyboard focus survive the swap.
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

// While a form is on its way, its answer decides where to go.
let submitted = false;
addEventListener("pageshow", () => { submitted = false; });

// The sign-in page leads back to the address that it is shown at, so that takes along whatever has been typed.
function signInAgain() {
  const form = document.querySelector("form.start, form.ask");
  const typed = form && [...new FormData(form)].filter(([, value]) => value);
  location.replace(form ? `${form.action}?${new URLSearchParams(typed)}` : location.pathname + location.search);
}

// Gives the time to wait before the next refresh, or 0 if there is to be none.
async function refresh(wait) {
  const response = await fetch(location.href);
  if (response.status === 401 || response.status === 404) {
    if (submitted) return wait;
    if (response.status === 401) signInAgain();
    else location.reload();
    return 0;
  }
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = partsOf(page);
  if (pressed || !fresh.size) return wait;
  for (const [name, part] of partsOf(document)) {
    const html = fresh.get(name).innerHTML;
    if (html !== served.get(name)) swap(part, fresh.get(name));
    served.set(name, html);
  }
  return pollTime(page);
}

async function poll(wait) {
  const offline = document.getElementById("offline");
  while (wait) {
    await new Promise((done) => setTimeout(done, wait));
    try {
      if (!document.hidden) wait = await refresh(wait);
      offline.hidden = true;
    } catch {
      offline.hidden = submitted;
    }
  }
}

poll(pollTime(document));

// An action's confirmation is shown once, and not again on a reload or in a copied address.
if (/^\?(done|late)=/.test(location.search)) history.replaceState(null, "", location.pathname);

// The second half of a double click would repeat the action, or hit the button that has taken its place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else submitted = true;
});

addEventListener("change", ({ target }) => {
  if (target.matches(".ask select")) target.form.requestSubmit();
  // Other sites are checked only along with the site's own files.
  if (target.id === "check_external" && target.checked) document.getElementById("check_links").checked = true;
  if (target.id === "check_links" && !target.checked) document.getElementById("check_external").checked = false;
});
