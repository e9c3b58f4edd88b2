// This person's latest labels. An entry is one act: a label on one or more elements.
import { chip, element } from "../js/elements.js";
import { notify } from "./notices.js";
import { submit, waiting } from "./outbox.js";
import { announce, on, part, start } from "./page.js";

const SHOWN = 40;

// `confirmed` is what the server has, and `pending` counts the changes on their way.
const entries = start.recent.map((entry) => ({ ...entry, confirmed: { ...entry }, pending: 0 }));
const undone = new Set();

const isLive = (entry) => entry.label && !entry.refusal;
const entryOf = ({ targets }) => entries.find((entry) => entry.targets[0].uid === targets[0].uid);

export const latest = () => entries.findLast(isLive);
export const wasUndone = (uid) => undone.has(uid);

// By element key, the entries that were made in this scene.
export function madeIn(scene) {
  const found = new Map();
  for (const entry of entries.filter((entry) => entry.scene === scene && isLive(entry))) {
    for (const { key, operation } of entry.targets) found.set(key, [...(found.get(key) ?? []), { entry, operation }]);
  }
  return found;
}

// `crypto.randomUUID` is missing on plain HTTP, where a team on a LAN may well be.
function newUid() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  [bytes[6], bytes[8]] = [(bytes[6] & 15) | 64, (bytes[8] & 63) | 128];
  const hex = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function apply(change) {
  if (!entryOf(change)) entries.push({ ...change, name: change.name ?? "", pending: 0 });
  const entry = Object.assign(entryOf(change), { label: change.label ?? "", note: change.note ?? "" });
  entry.pending++;
  for (const { uid } of entry.targets) entry.label ? undone.delete(uid) : undone.add(uid);
  return entry;
}

function make(change) {
  try {
    submit(change);
  } catch {
    return notify("That was not saved: this browser's storage is full or switched off.", "error");
  }
  const entry = apply(change);
  announce("labels changed");
  return entry;
}

export const add = (change) => make({ ...change, targets: change.targets.map((target) => ({ ...target, uid: newUid() })) });
export const undo = ({ targets, name }) => make({ kind: "undo", targets, name });

export function correct(entry, label, note) {
  if (label !== entry.label || note !== entry.note) make({ kind: "correct", targets: entry.targets, name: entry.name, label, note });
}

// Part of an entry becomes an entry of its own, so that it can be changed alone.
export function splitOff(entry, key) {
  if (entry.targets.length === 1 || entry.pending) return entry;
  const single = { ...entry, targets: entry.targets.filter((target) => target.key === key) };
  entry.targets = entry.targets.filter((target) => target.key !== key);
  entries.push(single);
  return single;
}

function settle({ change, refusal }) {
  const entry = entryOf(change);
  if (refusal) notify(`“${change.name}”: ${refusal}`, "error");
  if (!entry) return;
  entry.pending = Math.max(entry.pending - 1, 0);
  if (!refusal) entry.confirmed = { label: change.label ?? "", note: change.note ?? "" };
  else if (!entry.confirmed) entry.refusal ??= refusal;
  else Object.assign(entry, { label: entry.confirmed.label, note: entry.confirmed.note });
  if (entry.label) for (const { uid } of entry.targets) undone.delete(uid);
  announce("labels changed");
}
on("blacked out", ({ text, draft }) => {
  const names = new Map(draft.elements.map(({ key, name }) => [key, name]));
  for (const entry of entries.filter((entry) => entry.kind !== "rest")) {
    if (entry.scene === draft.scene) entry.name = names.get(entry.targets[0].key) || entry.name;
    if (text) entry.name = entry.name.replaceAll(text, "[masked]");
  }
});
on("saved", settle);
on("not saved", settle);

export function showLabels(selected) {
  const shown = entries.filter((entry) => entry.label).slice(-SHOWN).reverse();
  part("labelled").replaceChildren(...shown.map((entry) => entryView(entry, entry === selected)));
  part("none-labelled").hidden = shown.length > 0;
  part("undo").disabled = !latest();
}

function entryView(entry, isSelected) {
  const count = entry.targets.length;
  const button = element(
    "button",
    { className: "quiet", ariaCurrent: isSelected ? "true" : null, disabled: Boolean(entry.refusal), title: entry.refusal ?? entry.note },
    chip(entry.label),
    element("span", { className: "clip" }, entry.name),
    count > 1 && element("span", { className: "tag" }, `×${count}`),
    element("span", { className: "push small state" }, entry.refusal ? "Not saved" : entry.pending ? "Saving…" : "Saved"),
  );
  button.onclick = () => announce("entry chosen", entry);
  const item = element("li", {}, button);
  item.dataset.saved = entry.refusal ? "refused" : entry.pending ? "no" : "yes";
  return item;
}

waiting().forEach(apply);
