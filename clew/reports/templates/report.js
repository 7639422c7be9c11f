"use strict";
// Only one screenful of pages is ever in the document, which is why a large report opens at once.
// Crawled text reaches the document through textContent alone.
(() => {
  let unfolded = [];
  addEventListener("beforeprint", () => {
    // A long list of findings would bury a printed report, so it stays as its reader left it.
    unfolded = [...document.querySelectorAll("details.more:not([open]), details.finding:not([open])")]
      .filter((list) => list.matches(".more") || list.querySelectorAll("li").length <= 30);
    unfolded.forEach((list) => (list.open = true));
  });
  addEventListener("afterprint", () => unfolded.forEach((list) => (list.open = false)));

  // A figure's link leads to its list, which is of no use folded.
  addEventListener("click", ({ target }) => {
    const list = target.matches(".figures a") && document.querySelector(`details${target.hash}`);
    if (list) list.open = true;
  });

  const data = document.getElementById("rows");
  if (!data) return;
  const section = document.getElementById("downloaded");
  const [search, status, body, previous, next] = ["input", "[role=status]", "tbody", "#previous", "#next"]
    .map((selector) => section.querySelector(selector));
  const heads = [...section.querySelectorAll("thead th")];
  const size = Number(section.dataset.size);
  const all = JSON.parse(data.textContent); // url, title, and then a value for each column after the first
  let sorted = all, shown = all, start = 0;

  const whole = (value) => String(value).replace(/\B(?=(\d{3})+(?!\d))/g, ",");
  const time = (value) => (value === null ? "–" : `${whole((value * 1000).toFixed(1))} ms`);
  const kilobytes = (value) => `${whole((Math.round(value / 100) / 10).toFixed(1))} kB`;
  const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const formats = [String, String, whole, whole, kilobytes, time, time, whole];

  function add(parent, tag, text = "", className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
  }

  function draw() {
    body.replaceChildren();
    for (const [url, title, ...values] of shown.slice(start, start + size)) {
      const row = add(body, "tr"), page = add(row, "td", "", "page");
      add(page, "bdi", title);
      if (!/^https?:\/\//.test(url)) add(page, "span", url, "url");
      else Object.assign(add(page, "a", url, "url"), { href: url, rel: "noreferrer nofollow" });
      values.forEach((value, index) => {
        const cell = add(row, "td", formats[index](value), index ? "number" : "");
        cell.dataset.label = heads[index + 1].textContent;
        cell.classList.toggle("bad", index === 1 && value >= 400);
      });
    }
    const end = Math.min(start + size, shown.length);
    status.textContent = end ? `${whole(start + 1)}–${whole(end)} of ${whole(shown.length)}` : "No page matches";
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    previous.setAttribute("aria-disabled", start === 0);
    next.setAttribute("aria-disabled", end === shown.length);
  }

  function filter() {
    const terms = folded(search.value).split(/\s+/).filter(Boolean);
    shown = !terms.length ? sorted : sorted.filter((row) => {
      row.text ??= folded(row.slice(0, 4).join(" "));
      return terms.every((term) => row.text.includes(term));
    });
    start = 0;
    draw();
  }

  heads.forEach((head, column) => head.querySelector("button").addEventListener("click", () => {
    const was = head.getAttribute("aria-sort"), field = column && column + 1;
    const descending = was ? was === "ascending" : column > 1; // of numbers, the largest are wanted first
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sorted = [...all].sort(({ [field]: a }, { [field]: b }) => {
      if (a === b) return 0;
      if (a === null || b === null) return a === null ? 1 : -1;
      return a < b === descending ? 1 : -1;
    });
    filter();
  }));

  for (const [button, step] of [[previous, -size], [next, size]]) {
    button.addEventListener("click", () => {
      if (start + step < 0 || start + step >= shown.length) return;
      start += step;
      draw();
    });
  }
  search.addEventListener("input", filter);
  search.hidden = next.parentElement.hidden = false;
  filter();
})();
