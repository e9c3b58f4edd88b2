// Runs in every frame of the recording browser, before the page's own scripts. It tells the
// recorder what the person does, and stands in for the parts of Chromium that a screencast omits.
// `inWindow` is true when the person uses Chromium's own window, which has those parts.
(channel, { nameOf, tidy }, followTimers, inWindow) => {
  const state = { field: null, frame: null };
  Object.defineProperty(window, `${channel}State`, { value: state });
  const report = (message) => window[channel](message).catch(() => {});
  const { noteDeed } = followTimers(report);
  const listen = (type, handle) =>
    addEventListener(
      type,
      (event) => {
        const target = event.composedPath()[0];
        if (!event.isTrusted || !(target instanceof Element)) return;
        const isPointed = event instanceof MouseEvent && (event.detail || type !== "click");
        const find = (root) => (isPointed ? root.elementFromPoint(event.x, event.y) : root.activeElement);
        handle(roots.has(target) ? innermost(find, target) : target, event);
      },
      { capture: true },
    );

  const ROLES = "button link checkbox radio switch tab option treeitem slider menuitem menuitemcheckbox menuitemradio textbox searchbox combobox spinbutton";
  const CONTROLS = `a, button, input, select, textarea, summary, label, [onclick], ${ROLES.split(" ").map((role) => `[role=${role}]`)}`;
  const ROWS = "li, tr, [role=row], [role=listitem]";

  // An editor or a panel is often named by what is around it.
  function nameAround(element) {
    const holder = element.closest("[aria-label], [aria-labelledby]");
    return holder && !holder.matches("html, body") ? nameOf(holder) : "";
  }

  const rowName = (row) => tidy(row.ariaLabel || row.innerText?.split(/[\n\t]/).find((words) => /\p{L}/u.test(words))) || nameOf(row);

  // What a person would say that they used: an icon's button, a file's row. Never the panel around it.
  function usedName(target, event) {
    if (target.matches("html, body")) return "";
    const path = event.composedPath().filter((node) => node instanceof Element);
    if (!path.includes(target)) path.unshift(target);
    const holder = path.find((node) => node.matches(`${CONTROLS}, ${ROWS}`));
    const inner = holder ? path.slice(0, path.indexOf(holder)) : path.slice(0, 3);
    // Such as the cross on a tab.
    const icon = inner.find((node) => (node.title || node.ariaLabel) && !tidy(node.textContent));
    if (icon && (!holder || holder.matches("[role=tab]"))) return nameOf(icon);
    const name = holder ? (holder.matches(CONTROLS) ? nameOf(holder) : rowName(holder)) : "";
    if (name && name.length < 120) return name;
    const own = nameOf(target);
    return (own.length < 120 && own) || (target.isContentEditable && nameAround(target)) || own.slice(0, 120);
  }

  // "Show password" turns the field into a plain one.
  const passwords = new WeakSet();
  const notePasswords = () =>
    document.querySelectorAll("input[type=password]").forEach((field) => passwords.add(field));
  // It may also put another field in its place, with a password that the site itself filled in.
  const reportPasswords = () =>
    document.querySelectorAll("input[type=password]").forEach(({ value }) => value && report({ kind: "secret", value }));
  listen("pointerdown", reportPasswords);
  listen("keydown", (target, event) => [" ", "Enter"].includes(event.key) && !target.matches("[type=password]") && reportPasswords());
  const fields = new WeakMap();

  function describeField(field) {
    if (field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none") passwords.add(field);
    if (!fields.has(field)) fields.set(field, String(Math.random()));
    const attributes = {};
    for (const name of ["name", "id", "autocomplete", "placeholder", "aria-label", "maxlength"]) {
      attributes[name] = field.getAttribute(name) || "";
    }
    attributes.type = passwords.has(field) ? "password" : "";
    return { field: fields.get(field), name: nameOf(field) || (field.isContentEditable ? nameAround(field) : ""), attributes, before: wordsBefore(field), place: placeOf(field) };
  }

  // Many forms tie a field to its words by looks alone.
  function wordsBefore(field) {
    if (field.labels?.length || field.ariaLabel) return "";
    for (let node = field, up = 0; node && up < 3; node = node.parentElement, up++) {
      for (let before = node.previousSibling; before; before = before.previousSibling) {
        const words = before instanceof Comment ? "" : tidy(before.textContent);
        if (words) return words.length <= 40 ? words : "";
      }
    }
    return "";
  }

  // A closed shadow root hides its elements from every script but the one that made it.
  const roots = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, host, options) {
      roots.set(host, Reflect.apply(attach, host, options));
      return roots.get(host);
    },
  });

  const rootIn = (host) => host.shadowRoot ?? roots.get(host);

  function innermost(find, element = find(document)) {
    while (element) {
      const root = rootIn(element);
      const inner = root && find(root);
      if (!inner || inner.getRootNode() !== root) return element;
      element = inner;
    }
  }

  function controlOf(element) {
    const selector = "a, button, input, select, textarea, summary, label, [role=button], [role=menuitem], [role=switch], [onclick]";
    // A component's words lie outside the button that shows them.
    const shown = rootIn(element)?.querySelector(":is(button, a):has(slot)");
    if (shown) return shown;
    for (let inner = element; inner; inner = inner.getRootNode().host) {
      if (inner.closest(selector)) return inner.closest(selector);
    }
    return getComputedStyle(element).cursor === "pointer" ? element : null;
  }

  // Says once that the page is no longer as it was when it was last read.
  let isRead = false;
  const changes = new MutationObserver(changed);
  function changed() {
    changes.disconnect();
    if (isRead) report({ kind: "changed" });
    isRead = false;
  }
  state.read = () => {
    isRead = true;
    changes.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  };
  for (const type of ["scroll", "resize", "input", "animationend"]) addEventListener(type, changed, { capture: true, passive: true });
  listen("transitionend", (target, { propertyName }) => /color|shadow|fill|stroke/.test(propertyName) || changed());

  // How the element is found again in a reading of the page.
  function placeOf(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { tag: element.localName.toLowerCase(), box: [x, y, width, height], top: window === top };
  }

  // Rails and its like send such a link with that method, and by GET where their script is missing.
  function noteSuspect(target) {
    const link = target.closest("a[href]:is([data-method], [data-turbo-method])");
    if (link && !/^get$/i.test(link.dataset.method ?? link.dataset.turboMethod)) report({ kind: "suspect", value: link.href });
  }
  for (const type of ["mouseover", "focusin", "pointerdown"]) listen(type, noteSuspect);

  // Whether a click at a point, or else the key, would use something that may well write.
  state.aim = ({ x, y, key }) => {
    const element = innermost((root) => (key ? root.activeElement : root.elementFromPoint(x, y)));
    if (!element) return {};
    if (element.matches("iframe, frame")) {
      state.frame = element;
      const box = element.getBoundingClientRect();
      const scale = box.width / element.offsetWidth || 1;
      const inner = { x: (x - box.x) / scale - element.clientLeft, y: (y - box.y) / scale - element.clientTop };
      return { inner };
    }
    if (key) return { mayWrite: key !== "Enter" || !(element.matches("textarea") || element.isContentEditable) };
    const control = controlOf(element);
    const isPlainLink = control?.matches("a[href]:not([role=button], [href^='#'], [href^='javascript:'], [data-method], [data-turbo-method])");
    return isPlainLink ? { link: String(control.href) } : { mayWrite: Boolean(control) && !takesText(control) };
  };

  if (inWindow) {
    listen("keydown", (target, event) => event.key === "F2" && report({ kind: "label" }));
    listen("dblclick", () => report({ kind: "double-click" }));
    let pressed = null;
    listen("pointerdown", (target, event) => (pressed = event));
    listen("pointerup", (target, { x, y, button }) => {
      if (!button && pressed && Math.hypot(x - pressed.x, y - pressed.y) > 12) report({ kind: "drag" });
    });
    listen("wheel", () => report({ kind: "scroll" }));
  }

  const heldIn = (event) => [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", event.shiftKey && "Shift"].filter(Boolean);

  let pressedAt = -Infinity;
  listen("pointerdown", (target, event) => {
    notePasswords();
    // What the first half of a double click began is still its doing.
    if (event.timeStamp - pressedAt > 500) noteDeed();
    pressedAt = event.timeStamp;
    if (event.button > 2 || (event.button === 0 && isDropDown(target))) return;
    const how = event.button === 1 ? "middle button" : heldIn(event).join("+");
    report({ kind: event.button === 2 ? "right-click" : "click", name: usedName(target, event), value: how, place: placeOf(target) });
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
    !inWindow && element.matches("select:not([multiple]):enabled") && element.size <= 1;

  function openSelect(select, event) {
    event.preventDefault();
    select.focus();
    state.field = select;
    report({ kind: "options", ...describeField(select) });
  }

  listen("mousedown", (target, event) => {
    if (event.button === 0 && isDropDown(target)) openSelect(target, event);
  });

  listen("keydown", (target, event) => {
    notePasswords();
    const opens = [" ", "Enter", "F4"].includes(event.key) || (event.altKey && event.key === "ArrowDown");
    if (opens && isDropDown(target)) return openSelect(target, event);
    const [is, before] = [kindOfKey(target, event), textIn(target)];
    if (!is) return;
    noteDeed();
    const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key;
    // Shift is how "?" is typed, and no part of that shortcut.
    const held = heldIn(event).filter((name) => name !== "Shift" || /^\p{L}/u.test(key));
    // A menu or a panel may have the focus, and all its words are no name.
    const name = usedName(target, event);
    const step = { kind: "press", name: (name.length < 120 && name) || nameAround(target), value: [...held, key].join("+"), place: placeOf(target) };
    if (is === "deed") return report(step);
    // The page shows that it took the key for a command by keeping it from doing the usual.
    setTimeout(() => event.defaultPrevented && textIn(target).length <= before.length && report(step));
  });

  const takesText = (element) =>
    element.isContentEditable || element.matches("textarea, input:not([type=submit], [type=button], [type=reset], [type=image], [type=checkbox], [type=radio], [type=file])");
  const textIn = (element) => (takesText(element) ? (element.value ?? element.innerText) : "");

  // "deed" for a key that is a step of its own, "maybe" if only the page knows, and else nothing.
  function kindOfKey(target, event) {
    const { key, altKey } = event;
    const isChord = event.ctrlKey || event.metaKey || altKey;
    const isText = takesText(target);
    if (!key || event.repeat || event.isComposing || event.getModifierState("AltGraph")) return "";
    if (/^(Shift|Control|Alt|Meta|.*Lock|Dead|Process|Unidentified|Tab)$/.test(key) || (inWindow && key === "F2")) return "";
    if (key === "Enter") return isChord || event.shiftKey || !(target.matches("textarea") || target.isContentEditable) ? "deed" : "maybe";
    if (/^(Escape|ContextMenu|F\d+)$/.test(key)) return "deed";
    const moves = /^(Arrow|Page|Home|End)/.test(key);
    if (isText) {
      // A Mac types some characters with Option.
      const edits = moves || /^(Backspace|Delete|Insert|[acvxyz])$/i.test(key) || (altKey && key.length === 1 && !/^\w$/.test(key));
      return isChord && !edits && !passwords.has(target) ? "deed" : "";
    }
    if (isChord) return "deed";
    if (key === " " && target.matches("button, [role=button], [type=checkbox], [type=radio], summary")) return "deed";
    return moves || target.matches("select") ? "" : "maybe";
  }

  // A date or colour picker would open unseen and swallow the keys.
  listen("click", (target, event) => {
    const pickers = ["date", "datetime-local", "month", "week", "time", "color"];
    if (inWindow || !target.matches("input:not([readonly])") || !pickers.includes(target.type)) return;
    event.preventDefault();
    state.field = target;
    report({ kind: "picker", ...describeField(target) });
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
