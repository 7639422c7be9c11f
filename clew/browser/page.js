// Runs in every page before its own scripts. It watches for work still to come, and reads the page out.
(() => {
  const QUIET_MS = 10; // ms without a change, once nothing is pending
  const MAX_WAIT_MS = 1500; // ms that a page with next to no text gets, and the longest timer worth waiting for
  const MAX_CHAIN = 3; // timers set by timers, beyond which they are a clock and not a delay
  const MAX_SCROLLS = 5;
  const SCREENS_A_SCROLL = 8;
  const MAX_VISITED = 100;

  const later = setTimeout.bind(window);
  const cancel = clearTimeout.bind(window);
  const nextFrame = requestAnimationFrame.bind(window);
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((wake) => later(wake, ms));
  const frame = () => Promise.race([new Promise((wake) => nextFrame(() => later(wake))), sleep(500)]);

  const timers = new Set();
  const postponed = new Map();
  const visited = new Set();
  let pending = 0;
  let changes = 0;
  let chain = 0;
  let hasShadows = false;
  let watchesView = false;
  let leaving = null;

  const observer = new MutationObserver(() => changes++);
  const watch = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
  watch(document);

  function wrap(owner, name, replacement) {
    const original = owner[name];
    owner[name] = function (...args) {
      return replacement.call(this, original, args);
    };
  }

  function note(url) {
    if (url && visited.size < MAX_VISITED && URL.canParse(url, document.baseURI)) {
      visited.add(new URL(url, document.baseURI).href);
    }
  }

  const isLoading = () => pending || document.readyState !== "complete";

  function awaited(original, args) {
    const promise = original.apply(this, args);
    pending++;
    return promise.finally(() => (pending--, changes++));
  }

  wrap(window, "setTimeout", (original, [callback, delay, ...rest]) => {
    if (typeof callback !== "function") return original(callback, delay, ...rest);
    const depth = chain + 1;
    const id = later(function run() {
      // A long timer may be the page's own time limit, and its requests may only be waiting for their turn.
      if (delay > MAX_WAIT_MS && isLoading()) return void postponed.set(id, later(run, delay));
      postponed.delete(id);
      if (timers.delete(id)) changes++;
      chain = depth;
      try {
        callback.apply(window, rest);
      } finally {
        chain = 0;
      }
    }, delay);
    if (depth <= MAX_CHAIN && !(delay > MAX_WAIT_MS)) timers.add(id);
    return id;
  });
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(window, name, (_, [id]) => (timers.delete(id), cancel(postponed.get(id) ?? id)));
  }
  AbortSignal.timeout = () => new AbortController().signal; // the crawl limits each request's time
  wrap(window, "fetch", awaited);
  for (const name of ["json", "text", "arrayBuffer", "blob"]) wrap(Response.prototype, name, awaited);
  wrap(XMLHttpRequest.prototype, "send", function (original, args) {
    if (this.timeout) this.timeout = 0;
    original.apply(this, args);
    if (this.readyState === XMLHttpRequest.DONE) return;
    pending++;
    this.addEventListener("loadend", () => (pending--, changes++), { once: true });
  });
  wrap(Element.prototype, "attachShadow", function (original, args) {
    const root = original.apply(this, args);
    hasShadows = true;
    watch(root);
    return root;
  });
  wrap(IntersectionObserver.prototype, "observe", function (original, args) {
    watchesView = true;
    return original.apply(this, args);
  });
  wrap(History.prototype, "pushState", function (original, args) {
    note(args[2]);
    return original.apply(this, args);
  });
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.downloadRequest !== null) event.preventDefault();
    else if (!event.destination.sameDocument && !event.formData) leaving ??= event.destination.url;
  });
  window.open = (url) => (note(url), null);
  window.print = () => {};
  // These would find a way round the crawl's HTTP client.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];

  const isBlank = () => !hasShadows && !document.querySelector("a[href]") && document.body?.innerText.length < 30;

  async function quiet(deadline) {
    for (let seen = -1; now() < deadline; await sleep(QUIET_MS)) {
      const busy = isLoading() || timers.size;
      if (!busy && seen === changes && (leaving || now() > MAX_WAIT_MS || !isBlank())) return true;
      if (!busy && watchesView && seen !== changes) await frame(); // observers are told only when one is drawn
      seen = busy ? -1 : changes;
    }
    return false;
  }

  function* elements(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elements(element.shadowRoot);
    }
  }

  // Many apps fill the window and scroll a pane inside it.
  function scroller() {
    const hasMore = (box) => box.scrollTop + box.clientHeight < box.scrollHeight - 1;
    const isPane = (box) => box.clientHeight > innerHeight / 3 && /auto|scroll/.test(getComputedStyle(box).overflowY);
    if (document.scrollingElement && hasMore(document.scrollingElement)) return document.scrollingElement;
    for (const box of elements(document)) if (hasMore(box) && isPane(box)) return box;
    return null;
  }

  let scrolls = 0;
  async function settle(deadline) {
    if (!(await quiet(deadline))) return false;
    for (let box; scrolls < MAX_SCROLLS && (box = scroller()); scrolls++) {
      const end = box.scrollHeight - box.clientHeight;
      const step = Math.max(box.clientHeight, (end - box.scrollTop) / SCREENS_A_SCROLL);
      for (let top = box.scrollTop; top < end; await frame()) {
        box.scrollTo({ top: (top = Math.min(top + step, end)), behavior: "instant" });
      }
      if (!(await quiet(deadline))) return false;
    }
    return true;
  }

  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
  const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");

  // The tree as it is shown: shadow roots in place of their hosts' children, and slots filled.
  function serialise() {
    const parts = ["<!doctype html>"];
    const stack = [document.documentElement];
    while (stack.length) {
      const node = stack.pop();
      if (typeof node === "string") parts.push(node);
      else if (node?.nodeType === Node.TEXT_NODE) parts.push(escape(node.data));
      else if (node?.nodeType === Node.ELEMENT_NODE && node.localName !== "noscript") {
        // A form's fields hide its properties of the same name.
        const name = node instanceof HTMLFormElement ? "form" : node.localName;
        const attributes = Array.from(node.attributes, (each) => ` ${each.name}="${escape(each.value ?? "")}"`);
        parts.push(`<${name}${attributes.join("")}>`);
        if (VOID.has(name)) continue;
        stack.push(`</${name}>`);
        if (name === "script" || name === "style") continue; // so the page, once saved, does not run again
        const slotted = name === "slot" ? (node.assignedNodes?.() ?? []) : [];
        const children = slotted.length ? slotted : (node.shadowRoot ?? node).childNodes;
        for (let at = children.length - 1; at >= 0; at--) stack.push(children[at]);
      }
    }
    return parts.join("").toWellFormed();
  }

  Object.defineProperty(window, "__clew", {
    value: Object.freeze({
      async read(ms, limit) {
        const settled = await settle(now() + ms);
        const html = serialise();
        const url = location.href;
        return { settled, html: html.length > limit ? null : html, url, leaving, visited: [...visited] };
      },
      click(url) {
        for (const link of elements(document)) {
          if (link instanceof HTMLAnchorElement && link.href.split("#")[0] === url) {
            scrolls = 0;
            link.click();
            return true;
          }
        }
        return false;
      },
    }),
  });
})();
