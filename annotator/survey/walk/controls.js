// Lists what can be pressed on a page, tells look-alikes apart, and finds one again after a reload.
(naming, activity) => {
  const { attribute, nameOf, roleOf, tidy } = naming;
  const MOST_ALIKE = 4;
  const MOST_OF_A_SHAPE = 60;
  const MOST_LINKS = 2000;
  const WIDGETS = /^(button|link|checkbox|radio|switch|tab|option|treeitem|menuitem.*|combobox|listbox|textbox)$/;
  const ROWS = "li, tr, article, [role=row], [role=treeitem], [role=listitem]";
  const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], .modal";
  const NAVIGATION = "nav, aside, header, footer, [role=navigation], [role^=menu], [role=tablist], .menu, .nav";
  const OPENER =
    "summary, [aria-haspopup]:not([aria-haspopup=false]), [aria-expanded=false], [role=tab], [role=combobox], [data-toggle], [data-bs-toggle], .dropdown";
  const FIELDS = "input, select, textarea";
  const HANDLED =
    /^(onclick|(data-)?((ng|phx|up|ember)-(click|action)|hx-(get|post|put|patch|delete))|(@|wire:|x-on:|v-on:|on:)click.*|data-((bs-)?toggle|(turbo-)?method|action|href|url|modal|remote|global-click)|jsaction)$/;
  const TARGET = /^(data-(url|href|link|endpoint)|(data-)?hx-(get|post|put|patch|delete))$/;
  const POSTED = /^(data-(turbo-)?method|(data-)?hx-(post|put|patch|delete))$/;
  const OPERATION = /^[_@:]*(\w*[_-])?(action|method|op|operation|do|intent|type|status|state|cmd|command)$/i;
  const STATE = /active|open|select|focus|hover|current|visible|hidden|show|load|disabled|expand|collaps|dirty|transition|\d/i;
  const NOISE = /tooltip|tippy|-id$|csrf|token|^data-v-/;

  const timeless = (text) => text.replace(/[\w-]*\d[\w-]*/g, "0");
  const classesOf = (element) => [...element.classList].filter((name) => !STATE.test(name));
  const closest = (element, selector) => Element.prototype.closest.call(element, selector);

  function parentOf(element) {
    const parent = activity.parentOf(element);
    return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  }

  function hash(text) {
    let [a, b] = [0x811c9dc5, 5381];
    for (let at = 0; at < text.length; at++) {
      a = Math.imul(a ^ text.charCodeAt(at), 16777619);
      b = Math.imul(b, 33) ^ text.charCodeAt(at);
    }
    return (a >>> 0).toString(36) + (b >>> 0).toString(36);
  }

  function* everything(root = document) {
    for (const element of root.querySelectorAll("*")) {
      if (!element.ownerSVGElement) yield element;
      if (element.shadowRoot) yield* everything(element.shadowRoot);
    }
  }

  // What takes the click: a label stands in for a field that the page has hidden.
  function faceOf(element) {
    return [element, ...(element.labels ?? [])].find((each) => {
      if (!each.checkVisibility({ visibilityProperty: true })) return false;
      const { width, height } = each.getBoundingClientRect();
      return width > 2 && height > 2;
    });
  }

  function address(text) {
    const url = text?.trim() && !text.trim().startsWith("#") ? URL.parse(text, document.baseURI) : null;
    const route = /^#[/!]/.test(text ?? "") ? URL.parse(text, location.href) : null;
    return /^https?:$/.test((url ?? route)?.protocol) ? (url ?? route).href : "";
  }

  const isSubmit = (element) => Boolean(element.form) && ["submit", "image"].includes(element.type);
  const isDisabled = (element) => element.matches(":disabled, [aria-disabled=true], .disabled");
  const isHandled = (element) => activity.hears(element, "press") || element.getAttributeNames().some((name) => HANDLED.test(name));
  const hasButton = (form) => Boolean(form && [...form.elements].some(isSubmit));

  function operationsOf(element, role) {
    const tag = element.localName;
    if (["html", "body", "form", "label", "option", "iframe"].includes(tag) || element.type === "hidden") return [];
    if (tag === "a" && !/^(https?:|javascript:|:?)$/.test(element.protocol)) return [];
    if (tag === "select") return !hasButton(element.form) || activity.hears(element, "change") ? ["select"] : [];
    if (tag === "textarea" || (tag === "input" && role !== "button" && !/checkbox|radio/.test(role))) {
      if (role === "combobox" && element.readOnly) return ["click"];
      return hasButton(element.form) || element.readOnly ? [] : ["press"];
    }
    if (element.isContentEditable) return parentOf(element).isContentEditable ? [] : ["press"];
    if (element.type === "file") return ["upload"];
    if (tag === "input" && role !== "button") return ["check"];
    if (WIDGETS.test(role) || tag === "summary") return ["click"];
    if (!faceOf(element)) return [];
    const found = [];
    if (element.matches(ROWS) && !closest(element, "nav, [role^=menu], thead") && element.textContent.trim()) {
      if (activity.heardAbove(element, "contextmenu")) found.push("right-click");
      if (activity.heardAbove(element, "dblclick")) found.push("double-click");
    }
    const hasHand = (each) => getComputedStyle(each).cursor === "pointer";
    const isOwnHand = hasHand(element) && !hasHand(parentOf(element));
    const isAround = () => [...element.querySelectorAll("a[href], button, [role^=menuitem]")].filter(faceOf).length > (isOwnHand ? 0 : 1);
    if ((isOwnHand || isHandled(element)) && !isAround()) found.push("click");
    return found;
  }

  function shapeOf(element, operation) {
    const parts = [operation, element.localName, attribute(element, "type"), ...classesOf(element)];
    for (let above = parentOf(element), level = 0; above && level < 3; above = parentOf(above), level++) {
      parts.push(above.localName, classesOf(above)[0]);
    }
    return hash(parts.join(" "));
  }

  function targetOf(element) {
    const names = element.getAttributeNames();
    const posts = names.some((name) => POSTED.test(name));
    if (isSubmit(element)) {
      const { form } = element;
      const method = attribute(element, "formmethod") ?? attribute(form, "method") ?? "get";
      const given = attribute(element, "formaction") ?? attribute(form, "action");
      const scripted = form.getAttributeNames().find((name) => POSTED.test(name) && TARGET.test(name));
      const target = address(scripted ? attribute(form, scripted) : given);
      return { target: target || (method.toLowerCase() === "post" ? location.href : ""), posts: method.toLowerCase() === "post" || Boolean(scripted) };
    }
    const given = [...names.filter((name) => TARGET.test(name)), "href"].map((name) => address(attribute(element, name)));
    return { target: given.find(Boolean) ?? "", posts };
  }

  // What tells one operation from another, besides the address.
  function marksOf(element) {
    const marks = element
      .getAttributeNames()
      .filter((name) => (/^(data-|hx-vals)/.test(name) && !NOISE.test(name) && !TARGET.test(name)) || name === "name")
      .map((name) => `${name}=${/^[\w#.:-]{0,50}$/.test(attribute(element, name)) ? attribute(element, name) : ""}`);
    if (isSubmit(element)) {
      const fields = [...element.form.elements].filter((field) => field.name && field.matches(FIELDS));
      const named = (field) => (field.type === "hidden" && OPERATION.test(field.name) ? `${field.name}=${field.value}` : field.name);
      marks.push(element.name ? element.value : "", ...new Set(fields.map((field) => timeless(named(field)))));
    }
    return hash(timeless(marks.join(" ")));
  }

  // Each option of a field such as "action" makes the same button another action.
  function choicesOf(element) {
    const fields = isSubmit(element) ? [...element.form.elements].filter((field) => OPERATION.test(field.name) && !/type$/i.test(field.name)) : [];
    const options = (field) => (field.localName === "select" ? [...field.options] : field.type === "radio" ? [field] : []);
    const all = fields.flatMap((field) => options(field).map((option) => ({ field, option })));
    const others = all.filter(({ option }) => option.value && !option.selected && !option.checked && !option.disabled);
    return others.slice(0, 8).map(({ field, option }) => [field.name, option.value]);
  }

  function scan() {
    const [found, counts] = [[], new Map()];
    const count = (key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
    for (const element of everything()) {
      const role = roleOf(element);
      for (const operation of operationsOf(element, role)) {
        const [shape, name] = [shapeOf(element, operation), nameOf(element).slice(0, 120)];
        const { target, posts } = targetOf(element);
        const isRow = operation.endsWith("-click");
        const looks = hash([shape, timeless(name), timeless(target.split("?")[0]), isRow ? "" : marksOf(element)].join("|"));
        count(shape);
        found.push({ element, operation, role, shape, name, target, posts, key: `${looks}:${count(looks)}` });
      }
    }
    // A component around a button of the same name is that button.
    const names = new Map(found.filter((each) => each.operation === "click").map((each) => [each.element, each.name]));
    const wrappers = new Set();
    for (const [element, name] of names) {
      for (let above = parentOf(element), level = 0; above && name && level < 3; above = parentOf(above), level++) {
        if (names.get(above) === name && faceOf(element)) wrappers.add(above);
      }
    }
    return found.filter((each) => each.operation !== "click" || !wrappers.has(each.element)).map((each) => ({ ...each, siblings: counts.get(each.shape) }));
  }

  // A router listens on links too, but only markup gives one another goal or method.
  function isPlainLink(element) {
    const href = element.matches(":any-link") && address(attribute(element, "href"));
    const isMarked = element.getAttributeNames().some((name) => HANDLED.test(name));
    return Boolean(href) && !isMarked && !element.matches(OPENER);
  }

  // The links of a menu that is shut are known without opening it.
  function hiddenBy(element) {
    const named = element.getRootNode().getElementById(attribute(element, "aria-controls"));
    const holder = named ?? (element.querySelector("a") ? element : parentOf(element));
    const all = element.matches(OPENER) ? holder.querySelectorAll("a, button, input[type=submit], [role^=menuitem], [role=option]") : [];
    const hidden = [...all].slice(0, 200).filter((each) => !faceOf(each));
    return {
      hidden_links: hidden.every(isPlainLink) ? hidden.map((link) => address(attribute(link, "href"))) : [],
      hides_writes: hidden.some((each) => !isPlainLink(each) && (targetOf(each).posts || targetOf(each).target)),
    };
  }

  // What the markup says of one without words: `octicon-trash`, `data-modal="#delete-user"`.
  function cluesOf(element) {
    const icon = element.querySelector("svg, i, img");
    const own = element.getAttributeNames().filter((name) => /^(class|id|data-.*)$/.test(name));
    return [...own.map((name) => attribute(element, name)), icon && attribute(icon, "class")].join(" ").slice(0, 300);
  }

  // What tells, besides its words, that a link acts.
  function signsOf(link, name) {
    const clues = /\p{L}/u.test(name) ? "" : `${name} ${cluesOf(link)}`;
    return {
      in_navigation: Boolean(closest(link, NAVIGATION)),
      in_dialog: Boolean(closest(link, DIALOG)),
      asks: /\bconfirm\(/.test(attribute(link, "onclick")) || link.matches("[data-confirm], [data-turbo-confirm]"),
      icon: /(sign|log)[-_]?(out|off)|power-off/i.test(clues) ? "logout" : /trash|delete|🗑/i.test(clues) ? "delete" : "",
    };
  }

  // As in a menu whose holder has `data-update-url`.
  function isNearAddress(element) {
    const isAddress = (name) => /^data-.*url/.test(name) && /update|action|save|post|submit/.test(name);
    for (let above = element, level = 0; above && level < 5; above = parentOf(above), level++) {
      if (above.getAttributeNames().some(isAddress)) return true;
    }
    return false;
  }

  function describe({ element, ...rest }) {
    return {
      ...rest,
      marks: marksOf(element),
      choices: choicesOf(element),
      is_plain_link: isPlainLink(element),
      ...hiddenBy(element),
      clues: cluesOf(element),
      near_address: isNearAddress(element),
      in_row: Boolean(closest(element, "td, th")),
      in_form: Boolean(closest(element, "form")),
      submits: isSubmit(element),
      opens: element.matches(OPENER),
      in_dialog: Boolean(closest(element, DIALOG)),
      in_navigation: Boolean(closest(element, NAVIGATION)),
      is_shown: Boolean(faceOf(element)),
      is_disabled: isDisabled(element),
    };
  }

  let before = new WeakSet();
  const isUsable = (element) => Boolean(faceOf(element)) && !isDisabled(element);

  function remember(all = scan()) {
    before = new WeakSet(all.map(({ element }) => element).filter(isUsable));
  }

  // With `onlyNew`, what has appeared or been enabled since `remember`.
  function list(onlyNew) {
    const [controls, links, counts, all] = [[], [], new Map(), scan()];
    const count = (key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
    for (const each of all) {
      const { element, shape, name, siblings } = each;
      if (onlyNew && (before.has(element) || !faceOf(element))) continue;
      if (onlyNew && isDisabled(element) && !closest(element, DIALOG)) continue;
      const url = element.matches(":any-link") && !each.posts && !element.hasAttribute("download") && address(attribute(element, "href"));
      if (url && links.length < MOST_LINKS) links.push({ url, name, shape, siblings, ...signsOf(element, name) });
      if (count(`${shape}|${timeless(name)}|${each.posts && timeless(each.target)}`) <= MOST_ALIKE && count(shape) <= MOST_OF_A_SHAPE) controls.push(describe(each));
    }
    for (const link of onlyNew ? [] : [...activity.anchors].filter((each) => !each.isConnected && isPlainLink(each))) {
      links.push({ url: address(attribute(link, "href")), name: tidy(link.textContent), shape: "detached", siblings: 1, in_navigation: true });
    }
    for (const frame of onlyNew ? [] : document.querySelectorAll("iframe[src], frame[src]")) {
      if (address(frame.src)) links.push({ url: frame.src, name: "", shape: "frame", siblings: 1, in_navigation: false });
    }
    remember(all);
    return { url: location.href, controls, links, asks_password: [...document.querySelectorAll("[type=password]")].filter(faceOf).length === 1 };
  }

  // The words that may be the name of the thing in this row, and are not those of a look-alike's.
  function ownWords(found, all) {
    const wordsOf = ({ element, target }) => {
      const row = closest(element, ROWS) ?? parentOf(element);
      const values = [element, row].flatMap((each) => Object.values(each.dataset ?? {}));
      const texts = [...row.querySelectorAll("*")].slice(0, 30).map((inner) => tidy(inner.textContent));
      const slugs = [tidy(row.firstChild?.textContent), ...texts].map((text) => text.toLowerCase().replace(/\W+/g, "-"));
      return [...target.split(/[/?&=]/), ...values, ...texts, ...slugs].filter((word) => word && word.length < 100);
    };
    const fields = (element) => [...(element.form?.elements ?? [])].map((field) => timeless(field.name)).join();
    const isTwin = (other) => other.shape === found.shape && other.name === found.name && fields(other.element) === fields(found.element);
    const twin = all.find((other) => other.element !== found.element && isTwin(other));
    const shared = new Set(twin ? wordsOf(twin) : []);
    return twin ? [...new Set(wordsOf(found))].filter((word) => !shared.has(word)) : [];
  }

  function find({ key, name, role, operation }) {
    const all = scan();
    const namesakes = all.filter((each) => each.name === name && each.role === role && each.operation === operation);
    const shown = namesakes.filter(({ element }) => faceOf(element));
    const found = all.find((each) => each.key === key) ?? (name && shown.length === 1 ? shown[0] : null);
    return found && { element: found.element, words: ownWords(found, all) };
  }

  // Scrolls to it. For one that is hidden, the point is on what holds it: a hover may show it.
  function aim(element) {
    let face = faceOf(element);
    const state = face ? (isDisabled(element) ? "disabled" : "ready") : "hidden";
    for (let above = element; !face && (above = parentOf(above)); ) face = faceOf(above);
    if (!face) return { state, x: 0, y: 0 };
    const pointOf = () => {
      const { x, y, width, height } = face.getClientRects()[0] ?? face.getBoundingClientRect();
      return { x: x + Math.min(width / 2, 80), y: y + Math.min(height / 2, 40) };
    };
    const isHit = ({ x, y }) => {
      const hit = face.getRootNode().elementFromPoint(x, y);
      const isSlotted = face.getRootNode().host?.contains(hit);
      return Boolean(hit) && (face.contains(hit) || isSlotted || hit.control === element || closest(hit, "label")?.control === element);
    };
    if (!isHit(pointOf())) face.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const { x, y, width, height } = face.getBoundingClientRect();
    const place = { tag: face.localName, box: [x, y, width, height], top: true };
    return { ...pointOf(), place, state: state === "ready" && !isHit(pointOf()) ? "covered" : state };
  }

  return { DIALOG, aim, faceOf, find, isDisabled, isSubmit, list, remember };
}
