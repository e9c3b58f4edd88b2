// A document as it is now, and one element of it. `passwords`, `text` and `values` stay with the
// agent: they tell it what to mask, and whether the page has changed.
(element, { marker, ignore, withHtml }) => {
  const MASK = "[masked]";
  const PASSWORD = /passw|passcode|passphrase|pwd|secret|api.?key|one-time-code|(\b|_)(pin|[th]?otp)(\b|_)/i;
  const CARD = /\bcc-|card.?(num|no)|(\b|_)(card|cvv|cvc|iban|ssn)(\b|_)/i;
  const UNTYPED = ["button", "submit", "reset", "image", "checkbox", "radio", "file", "hidden"];
  const ROLES = { a: "link", button: "button", summary: "button", select: "combobox", textarea: "textbox" };
  const INPUTS = { checkbox: "checkbox", radio: "radio", search: "searchbox", number: "spinbutton", range: "slider" };
  const LEFT_OUT = new Set(["script", "style", "noscript", "template", "link", "meta"]);
  const VOID = new Set(["area", "base", "br", "col", "embed", "hr", "img", "input", "source", "track", "wbr"]);
  // A field named "action" or "id" hides its form's property of that name.
  const attribute = (node, name) => Element.prototype.getAttribute.call(node, name);
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const escape = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

  const isField = (node) => ["input", "textarea", "select"].includes(node.localName);
  const takesText = (node) => node.localName === "textarea" || (node.localName === "input" && !UNTYPED.includes(node.type));
  const hints = (node) => ["name", "id", "autocomplete", "placeholder", "aria-label"].map((name) => attribute(node, name)).join(" ");
  const isDotted = (node) => node.type === "password" || (getComputedStyle(node).webkitTextSecurity ?? "none") !== "none";
  const isPassword = (node) => takesText(node) && (isDotted(node) || PASSWORD.test(`${hints(node)} ${labelOf(node)}`));
  const isSecret = (node) => isPassword(node) || (takesText(node) && CARD.test(hints(node)));
  const shown = (node) => (node.value && (isSecret(node) || node.type === "hidden") ? MASK : node.value);

  function labelOf(node) {
    const ids = attribute(node, "aria-labelledby")?.split(/\s+/) ?? [];
    const named = ids.map((id) => node.getRootNode().getElementById?.(id)?.textContent).join(" ");
    const own = (label) => [...label.childNodes].filter((child) => !isField(child)).map((child) => child.textContent);
    return tidy(named) || tidy(attribute(node, "aria-label")) || tidy([...(node.labels ?? [])].flatMap(own).join(" "));
  }

  function nameOf(node) {
    if (node.matches("html, body")) return "";
    const isButton = node.localName === "input" && ["button", "submit", "reset"].includes(node.type);
    const content = isButton ? node.value || node.type : isField(node) || node.isContentEditable ? "" : (node.innerText ?? node.textContent);
    const picture = node.querySelector("img[alt], svg title, [aria-label]");
    const others = [picture?.alt, picture?.ariaLabel, picture?.textContent, ...["alt", "title", "placeholder", "name"].map((name) => attribute(node, name))];
    return ([labelOf(node), content, ...others].map(tidy).find(Boolean) ?? "").slice(0, 300);
  }

  function headOf(node, longest = 2000) {
    const all = Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value]));
    for (const name of [marker, "srcdoc", "style"]) delete all[name];
    if (node.localName === "input" && (node.value || "value" in all)) {
      // Frameworks copy what is typed into other attributes.
      if (isSecret(node)) for (const name in all) if (name.startsWith("data-")) delete all[name];
      all.value = shown(node);
    }
    for (const name of ["checked", "selected"]) {
      if (node[name] === true) all[name] = "";
      else if (node[name] === false) delete all[name];
    }
    const written = ([name, value]) => {
      const kept = /token|csrf|xsrf|nonce/i.test(name) ? MASK : value.startsWith("data:") ? "data:" : value.slice(0, longest);
      return `${name}="${escape(kept).replace(/"/g, "&quot;")}"`;
    };
    return [node.localName, ...Object.entries(all).map(written)].join(" ");
  }

  function htmlOf(node) {
    if (node.nodeType === Node.TEXT_NODE) return escape(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || LEFT_OUT.has(node.localName)) return "";
    const head = `<${headOf(node)}${node === element ? ` ${marker}` : ""}>`;
    if (VOID.has(node.localName)) return head;
    if (node.localName === "textarea") return `${head}${escape(shown(node))}</textarea>`;
    const isDrawing = node.localName === "svg" && !node.contains(element);
    const children = isDrawing ? [] : [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes];
    return `${head}${children.map(htmlOf).join("")}</${node.localName}>`;
  }

  // The element alone, inside its ancestors: enough for most selectors, and small.
  function lineageOf(node) {
    let html = `<${headOf(node)} ${marker}>`;
    for (let above = node.parentElement; above; above = above.parentElement) html = `<${headOf(above, 150)}>${html}`;
    return html;
  }

  // Where the element leads: a link's address, or the one that its form is sent to.
  function destinationOf(node) {
    const absolute = (address) => (URL.canParse(address, node.baseURI) ? new URL(address, node.baseURI) : null);
    if (node.matches("a[href], area[href]")) return { leads_to: absolute(attribute(node, "href"))?.href ?? "" };
    const submits = ["submit", "image"].includes(node.type);
    if (!node.form || !(submits || (node.localName === "input" && takesText(node)))) return {};
    const setting = (name) => attribute(node, `form${name}`) ?? attribute(node.form, name);
    const [method, url] = [setting("method")?.toLowerCase(), absolute(setting("action") || document.URL)];
    if (method === "dialog" || !url) return {};
    if (method !== "post") {
      const secret = new Set(fieldsOf(node.form).filter(isSecret).map(({ name }) => name));
      const sent = [...new FormData(node.form, submits ? node : null)];
      url.search = new URLSearchParams(sent.map(([name, value]) => [name, secret.has(name) ? MASK : value]));
    }
    return { [submits ? "leads_to" : "enter_leads_to"]: url.href, posts: method === "post" };
  }

  function describe(node) {
    const { x, y, width, height } = node.getBoundingClientRect();
    const style = getComputedStyle(node);
    const filled = (field) => field.type !== "hidden" && (field.localName !== "input" || takesText(field) || field.checked);
    const valueOf = (field) =>
      field.selectedOptions ? [...field.selectedOptions].map(({ label }) => label).join(", ") : field.checked ? "ticked" : shown(field);
    const plainRole = node.localName === "input" ? (INPUTS[node.type] ?? (takesText(node) ? "textbox" : "button")) : ROLES[node.localName];
    return {
      text: nameOf(node),
      role: attribute(node, "role")?.split(" ")[0] ?? plainRole ?? (node.isContentEditable ? "textbox" : "generic"),
      tag_head: headOf(node, 300).slice(0, 1000),
      lineage: lineageOf(node),
      box: [x, y, width, height],
      is_pressable: !(takesText(node) || node.isContentEditable || node.matches("html, body, select")),
      options: [...(node.localName === "select" ? node.options : [])].map(({ value, label }) => [value, label]),
      is_secret: isSecret(node),
      is_password: isPassword(node),
      fields: fieldsOf(node.form).filter(filled).slice(0, 30).map((field) => [nameOf(field), valueOf(field).slice(0, 500)]),
      inset: node.matches("iframe, frame") ? [node.clientLeft + parseFloat(style.paddingLeft), node.clientTop + parseFloat(style.paddingTop)] : null,
      ...destinationOf(node),
    };
  }

  const roots = [document];
  for (const root of roots) for (const each of root.querySelectorAll("*")) if (each.shadowRoot) roots.push(each.shadowRoot);
  const everywhere = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const fields = everywhere("input, textarea, select");
  const fieldsOf = (form) => (form ? fields.filter((field) => field.form === form) : []);
  const restless = ["[role=timer]", "[role=marquee]", ...ignore].join(", ");
  function textOf(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    const isUnseen = node.checkVisibility?.() === false && getComputedStyle(node).display !== "contents";
    return isUnseen || node.matches?.(restless) ? "" : [...node.childNodes].map(textOf).join("");
  }
  const stateOf = (field) => [field.value, field.checked, [...(field.selectedOptions ?? field.files ?? [])].map((each) => each.value ?? each.name)];

  return {
    url: document.URL,
    title: document.title,
    opened_at: performance.timeOrigin,
    text: roots.map(textOf).join("\n"),
    values: fields.filter((field) => !field.closest(restless)).map(stateOf),
    passwords: fields.filter(isPassword).map(({ value }) => value),
    legible: fields.filter((field) => takesText(field) && !isDotted(field)).map(({ value }) => value).join("\n"),
    html: withHtml ? htmlOf(document.documentElement) : null,
    element: element?.isConnected ? describe(element) : null,
  };
}
