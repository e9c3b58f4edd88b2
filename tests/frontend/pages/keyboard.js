// Notes where the Tab key leads, and compares that with all that a pointer could use.
(() => {
  const CONTROL = "a[href], button, input, select, textarea, summary, [role=button], [tabindex]";
  const reached = new Set();
  const unmarked = new Set();
  const name = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 110);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const isRinged = (element) => {
    const style = getComputedStyle(element);
    return style.outlineStyle !== "none" && parseFloat(style.outlineWidth) > 0;
  };
  const isSeen = (element) => element.getBoundingClientRect().width > 2 && getComputedStyle(element).opacity > 0;

  addEventListener("keyup", ({ key }) => {
    const element = document.activeElement;
    if (key !== "Tab" || element === document.body) return;
    reached.add(element);
    // A hidden radio button passes its ring to its label.
    const marked = [element, ...(element.labels ?? [])].some((one) => isSeen(one) && isRinged(one));
    // The browser rings one part of a date at a time, inside the field.
    if (!marked && element.type !== "date") unmarked.add(element);
  }, true);

  const controlsIn = (scope) =>
    [...document.querySelector(scope).querySelectorAll(CONTROL)].filter(
      (element) => isShown(element) && !element.disabled && !element.closest("[inert]"),
    );
  // The arrow keys lead from one of a group to the others.
  const group = (element) => element.closest("[role=listbox], [role=tablist], [role=toolbar], [role=grid]");
  const isReached = (element) =>
    reached.has(element) ||
    [...reached].some((other) =>
      element.type === "radio" ? other.name === element.name : group(element)?.contains(other),
    );

  window.keyboardCheck = {
    count: (scope) => controlsIn(scope).length,
    hasLeft: () => document.activeElement === document.body || document.activeElement.matches(".skip-link"),
    faults(scope) {
      const focusedByScript = (element) => element.tabIndex < 0 && !element.matches("a, button, input, select, textarea");
      const missed = controlsIn(scope).filter((element) => !isReached(element) && !focusedByScript(element));
      const pointerOnly = [...document.querySelector(scope).querySelectorAll("*")].filter(
        (element) => getComputedStyle(element).cursor === "pointer" && isShown(element) &&
          !element.closest(`label, :is(${CONTROL}):not(main)`),
      );
      return [
        ...[...missed, ...pointerOnly].map((element) => `Tab does not reach ${name(element)}`),
        ...[...unmarked].map((element) => `focus cannot be seen on ${name(element)}`),
      ];
    },
  };
})();
