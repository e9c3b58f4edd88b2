// Runs in each document, in a world that the page cannot see. It reports what is done there, so
// that a write can be shown with its cause, and shows the agent what became of a write.
(report, aim, read, naming, options) => {
  // Reading a whole page takes milliseconds, so it is done at most this often.
  const WHOLE_EVERY = 1000;
  // A page that is leaving cannot be asked anything. If it is still here, it reads itself.
  const STILL_HERE = 200;
  const STILL_WAITING = 2500;
  const NOTICE_STAYS = 60000;
  const TYPING = /^(.|Backspace|Delete|Arrow\w+|Home|End|Tab|Shift|Control|Alt|Meta|Dead|Process|Unidentified)$/u;
  let names, target, notice, cover, said, noticeTimer, isHandling;
  let timers = [];
  let readAt = performance.now();

  function look(whole) {
    if (whole) readAt = performance.now();
    const given = { ...options, withHtml: whole, briefly: !whole };
    const { url, title, html, element, passwords, text, legible } = read(target, given, (names ??= naming()));
    const exposes = [...document.querySelectorAll(options.secretInputs)].some(({ value }) => value);
    return { url, title, html, element, passwords, exposes, scale: devicePixelRatio, shown: whole ? text + legible : "" };
  }

  function act(operation, element, value = "") {
    const isNew = element !== target;
    target = element;
    const seen = look(performance.now() - readAt > WHOLE_EVERY);
    if (operation === "press" && seen.element?.is_pressable && ["Enter", " "].includes(value) && seen.element.role !== "generic")
      [operation, value] = ["click", ""];
    if (operation === "click" && ["checkbox", "radio"].includes(element.type)) operation = "check";
    report(JSON.stringify({ operation, value, is_new: isNew, ...seen }));
  }

  function covered(is) {
    cover ??= new CSSStyleSheet();
    cover.replaceSync(is ? `${options.secretInputs} { color: transparent !important; -webkit-text-fill-color: transparent !important; background: #8a8f98 !important; transition: none !important }` : "");
    if (!document.adoptedStyleSheets.includes(cover)) document.adoptedStyleSheets.push(cover);
  }

  function say(text) {
    notice?.remove();
    if (!text) return;
    notice = Object.assign(document.createElement("div"), { textContent: text, role: "alert", popover: "manual" });
    notice.style.cssText = `all: initial; position: fixed; inset: auto 0 0; padding: 10px 16px; pointer-events: none;
      font: 16px/1.4 system-ui; color: #fff; background: #7a2e0e; z-index: 2147483647`;
    (document.body ?? document.documentElement).append(notice);
    notice.showPopover();
  }

  function pose() {
    say("");
    const seen = look(true);
    if (seen.exposes) covered(true);
    return seen;
  }

  // Without a text, the last one is shown again.
  function rest(text, isFinal) {
    for (const timer of timers.splice(0)) clearTimeout(timer);
    if (cover) covered(false);
    say((said = text ?? said));
    if (text === null) return;
    clearTimeout(noticeTimer);
    if (isFinal) noticeTimer = setTimeout(rest, NOTICE_STAYS, "");
  }

  const on = (type, handle) =>
    addEventListener(type, (event) => event.composedPath()[0] instanceof Element && handle(event, event.composedPath()[0]), { capture: true, passive: true });
  on("pointerdown", (event, node) => event.isTrusted && act(event.button === 2 ? "right-click" : "click", aim(node, {})));
  // A script's click, unless it only passes on an input that the page is still handling.
  on("click", (event, node) => !event.isTrusted && !isHandling && act("click", aim(node, {})));
  for (const type of ["pointerdown", "pointerup", "keydown", "keyup", "click"])
    on(type, () => {
      isHandling = true;
      setTimeout(() => (isHandling = false));
    });
  on("keydown", (event, node) => {
    const held = ["Control", "Alt", "Meta"].filter((name) => event.getModifierState(name));
    const isText = node.isContentEditable || node.matches("input, textarea, select");
    if (/^(Shift|Control|Alt|Meta|Tab)$/.test(event.key) || (isText && !held.length && TYPING.test(event.key))) return;
    const keys = [...held, ...(event.shiftKey && event.key.length > 1 ? ["Shift"] : []), event.key];
    act("press", aim(null, { key: event.key === "Enter" ? "enter" : "other" }), keys.join("+"));
  });
  on("input", (event, node) => {
    if (node.localName === "select") act("select", node, [...node.selectedOptions].map(({ label }) => label).join(", "));
    else if (node.type === "file") act("upload", node, [...node.files].map(({ name }) => name).join(", "));
    else if (!["checkbox", "radio"].includes(node.type)) act("type", node, node.value ?? node.innerText);
  });
  globalThis.navigation?.addEventListener("navigate", ({ destination }) => {
    if (destination.sameDocument) return;
    for (const timer of timers) clearTimeout(timer);
    timers = [
      setTimeout(() => report(JSON.stringify({ is_leaving: true, ...pose() })), STILL_HERE),
      setTimeout(() => window === top && say(options.waiting), STILL_WAITING),
    ];
  });
  // It was a download, or had no page for an answer.
  for (const type of ["navigateerror", "navigatesuccess"]) globalThis.navigation?.addEventListener(type, () => timers.length && rest(null));
  globalThis.foreclick = { pose, rest };
}
