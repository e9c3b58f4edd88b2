// The element that an input would really work: a click on a card may land on a button in it, a
// click on a label ticks its box, and Enter in a field presses its form's first button.
(start, { point, pointer, position, force, key }) => {
  const WORKS = `a[href], area[href], button, input, select, textarea, summary, label, iframe, frame,
    [onclick], [contenteditable]:not([contenteditable=false]), [role=button], [role=link], [role=tab],
    [role^=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch], [role=combobox]`;
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;

  function deepest(pick) {
    let found = pick(document);
    for (let inner; found?.shadowRoot && (inner = pick(found.shadowRoot)) && inner !== found; ) found = inner;
    return found;
  }

  function holds(outer, node) {
    while (node && node !== outer) node = parentOf(node);
    return Boolean(node);
  }

  function control(node) {
    let found = node;
    while (found && !found.matches(WORKS)) found = parentOf(found);
    return found?.control ?? found ?? node;
  }

  function underPointer(element) {
    const spot = () => {
      const frame = element.getBoundingClientRect();
      const box = [...element.getClientRects()].find(({ width, height }) => width && height) ?? frame;
      return position
        ? [frame.left + element.clientLeft + position.x, frame.top + element.clientTop + position.y]
        : [box.left + box.width / 2, box.top + box.height / 2];
    };
    const hit = () => deepest((root) => root.elementFromPoint(...spot()));
    if (!holds(element, hit())) element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    // Unless it is forced, Playwright waits until nothing covers the element.
    return holds(element, hit()) || (force && hit()) ? hit() : element;
  }

  function firstButton(form) {
    const buttons = [...form.getRootNode().querySelectorAll("button, input")];
    return buttons.find((each) => each.form === form && ["submit", "image"].includes(each.type));
  }

  const page = document.body ?? document.documentElement;
  if (point) return control(deepest((root) => root.elementFromPoint(...point)) ?? page);
  if (pointer) return control(underPointer(start));
  if (!key) return (start.localName === "form" && firstButton(start)) || control(start);

  // Keys go to the focus, which stays where it is if the element cannot take it.
  start?.focus();
  const focused = deepest((root) => root.activeElement) ?? page;
  const isField = focused.matches("input:not([type=submit], [type=button], [type=reset], [type=image], [type=file])");
  const submits = key === "send" ? isField || focused.matches("textarea") : key === "enter" && isField;
  return (submits && focused.form && firstButton(focused.form)) || focused;
}
