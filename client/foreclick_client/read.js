// A document as it is now, and one element of it. `passwords`, `text` and `values` stay with the
// agent: they tell it what to mask, and whether the page has changed. `briefly` reads only the
// element and its form.
(element, { marker, ignore, withHtml, briefly, patterns }, { attribute, givenName, nameOf, roleOf }) => {
  const MASK = "[masked]";
  const [PASSWORD, CARD, ABOUT_A_SECRET, TOKEN_NAME] = patterns.map((source) => new RegExp(source, "iu"));
  const UNTYPED = ["button", "submit", "reset", "image", "checkbox", "radio", "file", "hidden"];
  const LEFT_OUT = new Set(["script", "style", "noscript", "template", "link", "meta"]);
  const VOID = new Set(["area", "base", "br", "col", "embed", "hr", "img", "input", "source", "track", "wbr"]);
  const escape = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

  const takesText = (node) => node.localName === "textarea" || (node.localName === "input" && !UNTYPED.includes(node.type));
  const words = (...texts) => texts.join(" | ").replace(/(?<=[a-z])(?=[A-Z])|[_.[\]-]/g, " ");
  // Each field is asked about several times, and finding its label takes a walk of the page.
  const once = (find, known = new Map()) => (node) => known.get(node) ?? known.set(node, find(node)).get(node);
  const labelOf = once(givenName);
  function soundsLike(pattern, node) {
    const [label, name] = [labelOf(node), attribute(node, "name")];
    const hints = ["id", "autocomplete", "placeholder"].map((hint) => attribute(node, hint));
    return pattern.test(words(label, name, ...hints)) && !ABOUT_A_SECRET.test(words(label.length <= 40 ? label : "", name));
  }
  const isDotted = once((node) => node.type === "password" || (getComputedStyle(node).webkitTextSecurity ?? "none") !== "none");
  const isPassword = once((node) => takesText(node) && (isDotted(node) || soundsLike(PASSWORD, node)));
  const isSecret = once((node) => isPassword(node) || (takesText(node) && (soundsLike(CARD, node) || node.autocomplete.includes("cc-"))));
  const shown = (node) => (node.value && (isSecret(node) || node.type === "hidden") ? MASK : node.value);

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
      const kept = TOKEN_NAME.test(name) ? MASK : value.startsWith("data:") ? "data:" : value.slice(0, longest);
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
    return {
      text: node.matches("html, body") ? "" : nameOf(node),
      role: roleOf(node) || "generic",
      tag_head: headOf(node, 300).slice(0, 1000),
      lineage: lineageOf(node),
      box: [x, y, width, height],
      is_shown: width * height > 0 && style.visibility === "visible",
      is_pressable: !(takesText(node) || node.isContentEditable || node.matches("html, body, select")),
      options: [...(node.localName === "select" ? node.options : [])].map(({ value, label }) => [value, label]),
      is_secret: isSecret(node),
      is_password: isPassword(node),
      fields: fieldsOf(node.form).filter(filled).slice(0, 30).map((field) => [nameOf(field), valueOf(field).slice(0, 500)]),
      inset: node.matches("iframe, frame") ? [node.clientLeft + parseFloat(style.paddingLeft), node.clientTop + parseFloat(style.paddingTop)] : null,
      ...destinationOf(node),
    };
  }

  const roots = [(briefly && element?.getRootNode()) || document];
  for (const root of briefly ? [] : roots) for (const each of root.querySelectorAll("*")) if (each.shadowRoot) roots.push(each.shadowRoot);
  const everywhere = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const isNear = (field) => field === element || field.type === "password" || (field.form && field.form === element?.form);
  const fields = everywhere("input, textarea, select").filter((field) => !briefly || isNear(field));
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
    text: briefly ? "" : roots.map(textOf).join("\n"),
    // One text, since Playwright is slow to pass on many.
    values: JSON.stringify(fields.filter((field) => !field.closest(restless)).map(stateOf)),
    is_plain: devicePixelRatio === 1 && !fields.some((field) => field.value && isSecret(field)),
    passwords: fields.filter(isPassword).map(({ value }) => value),
    legible: fields.filter((field) => takesText(field) && !isDotted(field)).map(({ value }) => value).join("\n"),
    html: withHtml ? htmlOf(document.documentElement) : null,
    element: element?.isConnected ? describe(element) : null,
  };
}
