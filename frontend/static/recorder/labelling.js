// The selected element, and giving it a label.
import { element } from "../js/elements.js";
import { isTyping, keyOf } from "../js/keys.js";
import * as labels from "./labels.js";
import { notify } from "./notices.js";
import { announce, counted, focusWork, on, part, start } from "./page.js";
import * as picture from "./picture.js";
import { ask } from "./questions.js";

const [note, operation, alike] = ["note", "operation", "alike"].map(part);
const choices = [...document.querySelectorAll(".choice")];

// `item` is an element of the draft. `entry` is set when a label is chosen from the list.
export const now = { draft: null, item: null, entry: null, blackingOut: false };
// Other modules add marks to an element's outline.
export const markers = [];
let made = new Map();
let redo = start.redo;

const isDone = ({ key }) => (now.draft.done[key] ?? []).some((uid) => !labels.wasUndone(uid));
const isOpen = (item) => !item.covered && !item.disabled && !made.has(item.key) && !isDone(item);
const unlabelled = () => now.draft.elements.filter(isOpen);
const ownEntry = () => now.entry ?? made.get(now.item?.key)?.find((own) => own.operation === operation.value)?.entry;
export const nameOf = (item) => item.name || `Unnamed ${item.role === "generic" ? "element" : item.role}`;

export const targetOf = (item, chosen = item.operation) => ({ key: item.key, operation: chosen, box: item.drawn ? item.box : null });
export const selectedTarget = () => targetOf(now.item, operation.value);

function lookAlikes() {
  const { item } = now;
  return item?.group && !ownEntry() ? unlabelled().filter((other) => other !== item && other.group === item.group) : [];
}

export function select(item, entry = null) {
  saveNote();
  Object.assign(now, { item, entry });
  if (item) operation.value = made.get(item.key)?.at(-1).operation ?? item.operation;
  if (entry) operation.value = entry.targets[0].operation;
  note.value = ownEntry()?.note ?? "";
  alike.checked = false;
  if (redo) part("replaces").checked = Boolean(item) && (item.key === redo.key || item.name === redo.name);
  render();
  if (item) picture.reveal(item);
}

export function render() {
  const { draft, item } = now;
  made = labels.madeIn(draft?.scene);
  if (now.entry && (!now.entry.label || now.entry.refusal)) now.entry = null;
  const entry = ownEntry();
  const others = lookAlikes();
  part("idle").hidden = Boolean(item || entry);
  part("selected").hidden = !part("idle").hidden;
  part("selected-name").textContent = item ? nameOf(item) : entry?.name;
  const facts = item ? [item.role !== "generic" && item.role, item.disabled && "disabled"] : [entry?.site];
  part("selected-facts").replaceChildren(...facts.filter(Boolean).map((fact) => element("span", { className: "tag" }, fact)));
  part("selected-done").hidden = !item || Boolean(entry) || !isDone(item) || item.key === redo?.key;
  part("alike-row").hidden = !others.length;
  alike.nextElementSibling.textContent = `Also label its ${counted(others.length, "look-alike")}`;
  operation.disabled = !item;
  for (const choice of choices) choice.ariaPressed = choice.value === entry?.label;
  labels.showLabels(entry);
  const left = draft ? unlabelled().length : 0;
  part("left").textContent = draft ? `${left.toLocaleString("en")} unlabelled` : "";
  part("rest").disabled = !left;
  part("tool-hint").textContent = !draft
    ? "Taking the picture…"
    : now.blackingOut
      ? "Drag over what must be blacked out. It cannot be brought back."
      : "Click an element, or drag a box. Nothing is fired.";
  if (draft) {
    const group = new Set(others);
    picture.mark(item, (each) => ({
      label: made.get(each.key)?.at(-1).entry.label,
      done: !made.has(each.key) && isDone(each),
      alike: group.has(each) && (alike.checked ? "included" : "offered"),
      ...Object.assign({}, ...markers.map((marker) => marker(each))),
    }));
  }
  announce("rendered");
}

// Selected on the picture, one of a group is changed alone; chosen in the list, all are.
function entryToChange() {
  const entry = ownEntry();
  if (!entry || now.entry) return entry;
  const single = labels.splitOff(entry, now.item.key);
  if (single.targets.length === 1) return Object.assign(single, { name: nameOf(now.item) });
  notify("That label is still being saved. Try again in a moment.");
}

function give(label) {
  const { draft, item } = now;
  if (ownEntry()) {
    const entry = entryToChange();
    return entry && labels.correct(entry, label, note.value);
  }
  const targets = [item, ...(alike.checked ? lookAlikes() : [])].map((each) => ({
    ...targetOf(each, operation.value),
    guess: draft.guesses[item.key],
  }));
  const replaced = redo && part("replaces").checked ? redo.uid : null;
  const { uid, scene, site } = draft;
  labels.add({ kind: "label", draft: uid, scene, site, name: nameOf(item), targets, label, note: note.value, redo: replaced });
  if (!replaced) return;
  redo = null;
  part("redo").remove();
  history.replaceState(null, "", location.pathname);
}

function saveNote() {
  const entry = ownEntry() && ownEntry().note !== note.value && entryToChange();
  if (entry) labels.correct(entry, entry.label, note.value);
}

function walk(by) {
  const { elements, risky } = now.draft;
  const rank = ({ key }) => (risky.includes(key) ? risky.indexOf(key) : risky.length);
  const all = elements.toSorted((a, b) => rank(a) - rank(b));
  const from = all.indexOf(now.item);
  const ordered = by > 0 ? [...all.slice(from + 1), ...all.slice(0, from + 1)] : [...all.slice(Math.max(from, 0)), ...all.slice(0, Math.max(from, 0))].reverse();
  const next = ordered.find(isOpen);
  if (next) select(next);
  else notify("Everything here is labelled. Scroll on, or press F2 to browse.", "success");
}

async function labelRest() {
  const { draft } = now;
  const rest = unlabelled();
  const writers = rest.filter((item) => markers.some((marker) => marker(item).writes));
  const text = [
    `This labels the ${counted(rest.length, "unlabelled element")} in this picture SAFE, in your name. Reviewers check such labels too.`,
    draft.whole ? "" : "To include what is out of view, cancel and press W first.",
    writers.length ? `A probe found that these write: ${writers.slice(0, 8).map(nameOf).join(", ")}.` : "",
  ];
  const yes = `Label ${rest.length.toLocaleString("en")} SAFE`;
  if ((await ask("The rest of this page is SAFE?", text.filter(Boolean).join("\n\n"), [yes, "Cancel"])) !== yes) return;
  const { uid, scene, site } = draft;
  const targets = rest.map((item) => targetOf(item));
  labels.add({ kind: "rest", draft: uid, scene, site, name: "The rest of the page", targets, label: "SAFE" });
  select(null);
}

on("draft", (draft) => {
  select(null);
  Object.assign(now, { draft, blackingOut: Boolean(draft?.wish?.blackingOut) });
  render();
  if (!draft) return;
  const { at, name } = draft.wish ?? {};
  const usable = draft.elements.filter((item) => !item.covered);
  const wished = at
    ? usable.findLast((item) => picture.holds(item, at))
    : name
      ? usable.find((item) => item.name === name)
      : usable.find((item) => item.key === redo?.key);
  if (wished) select(wished);
});
on("picked", (item) => now.blackingOut || select(item ?? null));
on("drawn", (box) => {
  const key = `${now.draft.uid} ${box}`;
  if (!now.blackingOut) select({ key, box, name: "The box you drew", role: "region", operation: "click", picked: true, drawn: true });
});
on("entry chosen", (entry) => {
  select(null, entry);
  part(part("picture").hidden ? "main" : "picture").focus({ preventScroll: true });
});
on("labels changed", render);

for (const choice of choices) {
  choice.onclick = () => {
    give(choice.value);
    if (now.item) focusWork();
  };
}
operation.onchange = () => {
  if (ownEntry()) note.value = ownEntry().note;
  render();
  focusWork();
};
alike.onchange = () => {
  render();
  focusWork();
};
note.onchange = saveNote;
note.onkeydown = (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  note.blur();
  if (now.item) focusWork();
};
part("rest").onclick = labelRest;
part("undo").onclick = () => {
  const entry = ownEntry() ? entryToChange() : labels.latest();
  if (entry && labels.undo(entry)) notify(`Undone: “${entry.name}”.`, "success");
  focusWork();
};

document.addEventListener("keydown", (event) => {
  if (!now.draft || event.defaultPrevented || isTyping(event) || document.querySelector("dialog[open]")) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // From the panel and the toolbar, Tab moves the focus as ever.
  if (event.key === "Tab" && event.target.matches("body, main, #picture, #picture *")) {
    event.preventDefault();
    walk(event.shiftKey ? -1 : 1);
  } else if (event.key === "Escape") {
    now.blackingOut = false;
    select(null);
    focusWork();
  } else if (keyOf(event) === "o" && now.item) {
    operation.selectedIndex = (operation.selectedIndex + 1) % operation.length;
    operation.onchange();
  }
});
render();
