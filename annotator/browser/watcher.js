// Runs in every frame of the recording browser, before the page's own scripts. It tells the
// recorder what the person does, and stands in for the parts of Chromium that a screencast omits.
(channel) => {
  const state = { select: null };
  Object.defineProperty(window, `${channel}State`, { value: state });
  const report = (message) => window[channel](message).catch(() => {});
  const listen = (type, handle) =>
    addEventListener(
      type,
      (event) => {
        const target = event.composedPath()[0];
        if (event.isTrusted && target instanceof Element) handle(target, event);
      },
      { capture: true },
    );

  const CONTROLS = "a, button, input, select, textarea, summary, label, [role], [onclick]";
  const tidy = (text) => (text || "").replace(/\s+/g, " ").trim().slice(0, 300);
  const labelText = (label) => {
    const field = label.querySelector("select, textarea");
    return field ? label.textContent.replace(field.textContent, "") : label.innerText;
  };

  function nameOf(element) {
    const attribute = (name) => tidy(element.getAttribute(name));
    const sources = attribute("aria-labelledby").split(" ");
    const isField = element.matches("input, select, textarea") || element.isContentEditable;
    const isButton = ["submit", "reset", "button"].includes(element.type);
    return (
      tidy(sources.map((id) => element.getRootNode().getElementById?.(id)?.textContent).join(" ")) ||
      attribute("aria-label") ||
      tidy([...(element.labels || [])].map(labelText).join(" ")) ||
      (isField ? isButton && attribute("value") : tidy(element.innerText)) ||
      attribute("alt") ||
      tidy(element.querySelector("img[alt]")?.alt) ||
      attribute("title") ||
      attribute("placeholder") ||
      attribute("name")
    );
  }

  // "Show password" turns the field into a plain one.
  const passwords = new WeakSet();
  const notePasswords = () =>
    document.querySelectorAll("input[type=password]").forEach((field) => passwords.add(field));
  const fields = new WeakMap();

  function describeField(field) {
    if (field.type === "password") passwords.add(field);
    if (!fields.has(field)) fields.set(field, String(Math.random()));
    const attributes = {};
    for (const name of ["name", "id", "autocomplete", "placeholder", "aria-label", "maxlength"]) {
      attributes[name] = field.getAttribute(name) || "";
    }
    attributes.type = passwords.has(field) ? "password" : "";
    return { field: fields.get(field), name: nameOf(field), attributes };
  }

  listen("pointerdown", (target, event) => {
    notePasswords();
    if (event.button !== 0 || isDropDown(target)) return;
    const control = event.composedPath().find((node) => node.matches?.(CONTROLS));
    const name = control ? nameOf(control) : "";
    const own = target.matches("html, body") ? "" : nameOf(target);
    report({ kind: "click", name: name && name.length < 120 ? name : own.slice(0, 120) });
  });

  listen("input", (field) => {
    if (field.matches("[type=checkbox], [type=radio], [type=file]")) return;
    const isSelect = field.matches("select");
    const value = isSelect
      ? [...field.selectedOptions].map((option) => option.label).join(", ")
      : (field.value ?? (field.isContentEditable ? field.innerText : null));
    if (typeof value !== "string") return;
    const kind = isSelect ? "select" : "type";
    report({ kind, value: value.slice(0, 2000), ...describeField(field) });
  });

  const isDropDown = (element) =>
    element.matches("select:not([multiple]):enabled") && element.size <= 1;

  function openSelect(select, event) {
    event.preventDefault();
    select.focus();
    state.select = select;
    report({ kind: "options", ...describeField(select) });
  }

  listen("mousedown", (target, event) => {
    if (event.button === 0 && isDropDown(target)) openSelect(target, event);
  });

  listen("keydown", (target, event) => {
    notePasswords();
    const opens = [" ", "Enter", "F4"].includes(event.key) || (event.altKey && event.key === "ArrowDown");
    if (opens && isDropDown(target)) return openSelect(target, event);
    const isControl = target.matches("button, [role=button], [type=checkbox], [type=radio], summary");
    const writesLine = target.matches("textarea") || target.isContentEditable;
    if ((event.key === "Enter" && !writesLine) || event.key === "Escape" || (event.key === " " && isControl)) {
      const name = target.matches("html, body") ? "" : nameOf(target);
      report({ kind: "press", name, value: event.key === " " ? "Space" : event.key });
    }
  });

  // A date or colour picker would open unseen and swallow the keys. Dates can be typed.
  listen("click", (target, event) => {
    const pickers = ["date", "datetime-local", "month", "week", "time", "color"];
    if (target.matches("input") && pickers.includes(target.type)) event.preventDefault();
  });

  let cursor = "";
  listen("mouseover", (target) => {
    let now = getComputedStyle(target).cursor;
    if (now === "auto") now = target.isContentEditable ? "text" : "default";
    if (now !== cursor || window !== top) report({ kind: "cursor", value: now });
    cursor = now;
  });

  for (const type of ["copy", "cut"]) {
    listen(type, (target) => {
      if (target.type !== "password") report({ kind: "copy", value: String(getSelection()) });
    });
  }
}
