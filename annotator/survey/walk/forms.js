// Fills the fields around a button with values that are plainly made up, and pass the page's checks.
(naming, controls) => {
  const { attribute, nameOf, tidy } = naming;
  const WORD = "foreclick-dummy";
  const year = new Date().getFullYear() + 1;
  const BY_TYPE = {
    email: "foreclick-dummy@example.com",
    url: "https://example.com/foreclick-dummy",
    tel: "2025550100",
    password: "Foreclick-dummy-0000!",
    date: `${year}-01-15`,
    "datetime-local": `${year}-01-15T12:00`,
    month: `${year}-01`,
    week: `${year}-W03`,
    time: "12:00",
  };
  const BY_NAME = [
    [/e-?mail/i, BY_TYPE.email],
    [/url|website|homepage/i, BY_TYPE.url],
    [/phone|mobile/i, BY_TYPE.tel],
    [/card.?(number|no)|cc-number/i, "4111111111111111"],
    [/cvc|cvv|csc/i, "000"],
    [/expir|cc-exp/i, `01/${String(year).slice(2)}`],
    [/iban/i, "GB82WEST12345698765432"],
    [/zip|post.?code|postal/i, "00000"],
    [/date/i, BY_TYPE.date],
    [/colou?r/i, "#000000"],
    [/amount|price|quantity|qty|\bsum\b|number/i, "1"],
  ];
  const PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

  const announce = (field) => ["input", "change"].forEach((type) => field.dispatchEvent(new Event(type, { bubbles: true })));

  function set(field, value) {
    // React hears only of a value that was set through the prototype.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, value);
  }

  // Something that a simple pattern takes: one run for each of its classes.
  function fitting(pattern) {
    const part = /(\[[^\]]+\]|\\[dw]|\\?[^^$()|?*+{])(?:\{(\d+)[^}]*\}|([?*+]))?/g;
    const first = pattern.replaceAll("(?:", "(").replace(/\|[^)]*/g, "");
    return [...first.matchAll(part)]
      .map(([, kind, times, mark]) => {
        const letter = [..."0aA1-_ ", kind.at(-1)].find((each) => new RegExp(kind).test(each)) ?? "";
        return letter.repeat(times ? Math.min(Number(times), 200) : mark === "?" || mark === "*" ? 0 : 1);
      })
      .join("");
  }

  function valuesFor(field) {
    const about = `${field.name} ${field.id} ${field.autocomplete} ${nameOf(field)}`;
    if (["number", "range"].includes(field.type)) return ["1", field.min, field.max];
    const usual = BY_TYPE[field.type] ?? BY_NAME.find(([words]) => words.test(about))?.[1] ?? (field.inputMode === "numeric" ? "1" : WORD);
    const values = [usual, WORD, "foreclickdummy", "Foreclick", "0000", field.placeholder, field.min, field.max];
    try {
      if (field.pattern) values.push(fitting(field.pattern));
    } catch {
      // Too intricate a pattern.
    }
    const longest = field.maxLength < 0 ? undefined : field.maxLength;
    return values.filter(Boolean).map((value) => value.padEnd(Math.min(field.minLength, 2000), "0").slice(0, longest));
  }

  function attach(field) {
    const accepted = attribute(field, "accept") ?? "";
    const isPicture = /image|png|jpe?g/.test(accepted);
    const ending = isPicture ? ".png" : (accepted.match(/\.\w+/)?.[0] ?? ".txt");
    const content = isPicture ? Uint8Array.from(atob(PICTURE), (letter) => letter.charCodeAt(0)) : WORD;
    const files = new DataTransfer();
    files.items.add(new File([content], WORD + ending, { type: isPicture ? "image/png" : "text/plain" }));
    field.files = files.files;
    announce(field);
  }

  function choose(select, value) {
    const others = [...select.options].filter((option) => option.value && !option.selected && !option.disabled);
    const chosen = others.find((option) => option.value === value) ?? others[0];
    if (chosen) (chosen.selected = true), announce(select);
    return chosen?.text;
  }

  function enter(field, values) {
    values.some((value) => (set(field, value), field.validity.valid));
    announce(field);
    return field.value;
  }

  function scopeOf(element) {
    const near = [element.parentElement, element.parentElement?.parentElement];
    const isRow = (each) => each && !each.matches("html, body, main") && each.querySelectorAll("input, textarea").length <= 4;
    return element.form ?? element.closest(`form, ${controls.DIALOG}`) ?? near.findLast(isRow);
  }

  // What was done, as [operation, name, value], and the name of a field that is still refused.
  async function fill(element, choice) {
    const [scope, steps] = [scopeOf(element), []];
    const all = [...(scope?.localName === "form" ? new Set([...scope.elements, ...scope.querySelectorAll("*")]) : (scope?.querySelectorAll("*") ?? []))];
    const fields = all.filter((each) => each.matches("input, select, textarea") && !each.disabled && !each.readOnly && each !== element);
    const isText = (field) => field.matches("textarea, input") && !/^(hidden|checkbox|radio|file|submit|button|image|reset|color|range)$/.test(field.type);
    const did = (operation, field, value = "") => steps.push([operation, nameOf(field), value]);
    const tick = (field) => (field.click(), did("check", field));
    const isBlocked = async () => (await new Promise(requestAnimationFrame), controls.isDisabled(element));

    // A script that saves one field often does nothing unless that has changed.
    const texts = fields.filter((field) => isText(field) && controls.faceOf(field));
    const edited = !(controls.isSubmit(element) && /post/i.test(attribute(element.form, "method"))) && texts.length === 1 ? texts[0] : null;
    // A search for nothing lists everything.
    const isSearch = controls.isSubmit(element) && /get/i.test(attribute(element.form, "method"));
    for (const field of fields) {
      const isNeeded = !field.validity.valid || (field === edited && !isSearch);
      if (choice?.[0] === field.name) {
        if (field.localName === "select") did("select", field, choose(field, choice[1]));
        else if (field.value === choice[1]) tick(field);
      } else if (isText(field)) {
        if (isNeeded || (!field.value && controls.faceOf(field) && !isSearch)) did("type", field, enter(field, valuesFor(field)));
      } else if (field.localName === "select") {
        if (isNeeded || (!field.value && /action/.test(field.name))) did("select", field, choose(field));
      } else if (isNeeded) {
        if (field.type === "file") attach(field), did("upload", field);
        else tick(field);
      }
    }
    for (const editor of all.filter((each) => attribute(each, "contenteditable") === "true" && !each.textContent.trim())) {
      editor.focus();
      if (document.execCommand("insertText", false, WORD)) did("type", editor, WORD);
    }
    if (controls.isDisabled(element) && (await isBlocked())) {
      fields.filter((field) => field.type === "checkbox" && !field.checked && controls.faceOf(field)).slice(0, 5).forEach(tick);
      // "Type the project's name to confirm", or a form that waits for a change.
      const asked = all.filter((each) => each.matches("b, strong, code, em, kbd")).map((each) => tidy(each.textContent));
      const quoted = [...(scope?.textContent ?? "").matchAll(/["“'‘«]([^"”'’»]{2,60})["”'’»]|\b([A-Z]{4,})\b/g)].map((found) => found[1] ?? found[2]);
      for (const field of fields.filter((each) => isText(each) && controls.faceOf(each)).slice(0, 3)) {
        for (const value of [WORD, field.placeholder, ...asked, ...quoted].filter(Boolean).slice(0, 10)) {
          if (!(await isBlocked())) break;
          enter(field, [value]);
          if (!(await isBlocked())) did("type", field, value);
        }
      }
    }
    const isChecked = controls.isSubmit(element) && !element.form.noValidate && !element.formNoValidate;
    const refused = isChecked && fields.find((field) => field.form === element.form && !field.validity.valid);
    // What it would send is still worth seeing, as where a list has nothing to choose from.
    if (refused) element.form.noValidate = true;
    // An editor of code takes only real keys.
    const editor = controls.isDisabled(element) && all.find((each) => each.matches("[role=code], .CodeMirror, .cm-content") && controls.faceOf(each));
    return { editor, steps: steps.slice(0, 40), refused: refused ? nameOf(refused) || refused.type : "" };
  }

  // No chooser opens: the field gets its file at once.
  const isFileField = (element) => element instanceof HTMLInputElement && element.type === "file";
  addEventListener("click", (event) => isFileField(event.composedPath()[0]) && (event.preventDefault(), attach(event.composedPath()[0])), true);
  for (const [owner, name] of [[HTMLElement.prototype, "click"], [HTMLInputElement.prototype, "showPicker"]]) {
    owner[name] = new Proxy(owner[name], { apply: (usual, element) => (isFileField(element) ? attach(element) : usual.call(element)) });
  }

  return { attach, choose, fill, valuesFor };
}
