// Runs before the page's own scripts. It notes what listens, and tells when the page has settled.
() => {
  const [later, now] = [setTimeout.bind(window), performance.now.bind(performance)];
  const PRESSES = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const NOTED = ["change", "contextmenu", "dblclick"];
  const listening = new WeakMap();
  const pending = new Set();
  // A script may take a menu out of the page until it is opened.
  const anchors = new Set();
  let [changed, leaving, mutated, heard, answered] = [now(), 0, 0, 0, 0];
  const wrap = (owner, key, apply) => (owner[key] = new Proxy(owner[key], { apply }));
  const stir = () => (changed = now());

  wrap(EventTarget.prototype, "addEventListener", (add, owner, values) => {
    const type = PRESSES.includes(values[0]) ? "press" : values[0];
    if (owner && (type === "press" || NOTED.includes(type))) {
      listening.set(owner, (listening.get(owner) ?? new Set()).add(type));
    }
    return add.apply(owner, values);
  });

  function begin() {
    const request = { began: now() };
    pending.add(request);
    return () => void (pending.delete(request), (answered = stir()));
  }
  wrap(window, "fetch", (fetch, owner, values) => {
    const end = begin();
    return fetch.apply(owner, values).finally(end);
  });
  wrap(XMLHttpRequest.prototype, "send", (send, request, values) => {
    request.addEventListener("loadend", begin());
    return send.apply(request, values);
  });
  // Nothing tells a page when these have reached the gate.
  const leave = () => (leaving = now());
  wrap(WebSocket.prototype, "send", (send, socket, values) => (leave(), send.apply(socket, values)));
  wrap(navigator, "sendBeacon", (send, owner, values) => (leave(), send.apply(owner, values)));
  // For another program's address, Chromium puts up a question that shuts out the mouse for good.
  const isForeign = (url) => !/^(https?|about|javascript|blob):$/.test(URL.parse(url ?? "", location.href)?.protocol);
  wrap(window, "open", (open, owner, values) => (leave(), isForeign(values[0]) ? null : open.apply(owner, values)));
  window.navigation?.addEventListener("navigate", (event) => (leave(), isForeign(event.destination.url) && event.preventDefault()));
  addEventListener("click", (event) => isForeign(event.composedPath().find((each) => each instanceof HTMLAnchorElement)?.href) && event.preventDefault(), true);
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (heard = now()), true);
  addEventListener("submit", leave, true);
  window.print = window.close = () => {};

  new MutationObserver((changes) => {
    mutated = stir();
    for (const node of changes.flatMap((change) => [...change.addedNodes])) {
      if (node.localName === "a" && anchors.size < 2000) anchors.add(node);
      if (node.localName === "script" && node.src && node.async && document.readyState !== "loading") {
        const end = begin();
        for (const type of ["load", "error"]) node.addEventListener(type, end);
      }
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["class", "style", "hidden", "open", "disabled"] });

  const still = new CSSStyleSheet();
  still.replaceSync("*, ::before, ::after { transition-duration: 0s !important; transition-delay: 0s !important; animation-duration: 1ms !important; animation-delay: 0s !important; animation-iteration-count: 1 !important; scroll-behavior: auto !important }");
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, still];

  // In milliseconds. A page that never rests gets `patience`, and one that waits for answers `most`,
  // or up to `utmost` while they keep coming.
  async function settle(since, rest, patience, most, utmost = most) {
    const began = stir();
    let awaited = began;
    while (now() < Math.min(Math.max(began, answered) + most, began + utmost)) {
      await new Promise((done) => later(done, 15));
      if ([...pending].some((request) => request.began >= since) || now() < leaving + 120) awaited = now();
      else if (now() > changed + rest || now() > awaited + patience) return;
    }
  }

  const hears = (element, type) => Boolean(listening.get(element)?.has(type) || element[type === "press" ? "onclick" : `on${type}`]);
  // An element with the id "host" or "parentNode" hides its form's or its window's property.
  const ownParent = Object.getOwnPropertyDescriptor(Node.prototype, "parentNode").get;
  const parentOf = (node) => (node === window ? null : node === document ? window : node instanceof ShadowRoot ? node.host : ownParent.call(node));
  const heardAbove = (node, type) => Boolean(node) && (hears(node, type) || heardAbove(parentOf(node), type));
  return { anchors, hasChanged: (since) => mutated > since, wasHeard: (since) => heard >= since, hears, heardAbove, now, parentOf, settle };
}
