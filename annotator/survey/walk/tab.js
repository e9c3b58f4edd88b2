// What `tab.py` calls in the page. It keeps the element that was last found.
(makeNaming, makeActivity, makeControls, makeForms, clock) => {
  const [naming, activity] = [makeNaming(), makeActivity()];
  const controls = makeControls(naming, activity);
  const forms = makeForms(naming, controls);
  const stores = () => (origin === "null" ? [] : [localStorage, sessionStorage]);
  const stored = stores().map((store) => ({ ...store }));
  let [element, began, lastTimer, textAtRest] = [null, 0, 0, ""];

  const settle = (rest = 30) => activity.settle(began, rest, 400, 4000);
  const text = () => (document.body?.innerText ?? "").replace(/\d+|\b(seconds?|minutes?|ago|now)\b|\s/g, "");
  // Menus and dialogs often open after a timer.
  async function wait(seconds) {
    if (await clock().hurry(seconds, lastTimer)) await settle();
  }

  return {
    list: controls.list,
    wait,

    async loaded() {
      await activity.settle(0, 60, 1000, 4000);
      // An app that builds itself has next to nothing in it at first.
      for (let turn = 0; turn < 20 && document.scripts.length && !document.body?.innerText.trim(); turn++) {
        await activity.settle(0, 250, 1000, 2000);
      }
      if (performance.getEntriesByType("resource").filter((each) => /fetch|xmlhttp/.test(each.initiatorType)).length > 5) {
        await activity.settle(0, 300, 2000, 4000, 15000);
      }
    },

    async find(wanted, patience) {
      for (const until = activity.now() + patience; ; await activity.settle(0, 80, 100, 200)) {
        const found = controls.find(wanted);
        element = found?.element;
        const aim = found ? { ...controls.aim(element), own_words: found.words } : { state: "lost" };
        const isComing = aim.state === "lost" || (aim.state === "hidden" && activity.now() < until - patience + 300);
        if (!isComing || activity.now() >= until) return aim;
      }
    },

    async fill(choice) {
      began = activity.now();
      const { editor, ...filled } = await forms.fill(element, choice);
      if (filled.steps.length) await settle();
      return { ...filled, is_editor: Boolean(editor), aim: controls.aim(editor || element) };
    },

    focus() {
      element.focus();
      element.select?.();
    },

    value: () => (element.isContentEditable ? "foreclick-dummy" : forms.valuesFor(element)[0]),

    begin() {
      controls.remember();
      [began, lastTimer] = [activity.now(), setTimeout(() => {})];
    },

    act(operation) {
      if (operation === "select") return forms.choose(element);
      if (operation === "upload") forms.attach(element);
      else if (operation === "click" || operation === "check") element.click();
      else element.dispatchEvent(new MouseEvent(operation === "right-click" ? "contextmenu" : "dblclick", { bubbles: true }));
    },

    async end() {
      await settle();
      await wait(0.6);
      return { ...controls.list(true), has_changed: activity.hasChanged(began), was_heard: activity.wasHeard(began) };
    },

    // Some menus save what was chosen only as they close.
    async leave() {
      document.activeElement?.blur();
      for (const type of ["mousedown", "mouseup", "click"]) document.body.dispatchEvent(new MouseEvent(type, { bubbles: true }));
      await settle();
      await wait(0.6);
    },

    rest: () => void (textAtRest = text()),
    isAtRest: () => text() === textAtRest,

    restore() {
      stores().forEach((store, at) => (store.clear(), Object.assign(store, stored[at])));
    },
  };
}
