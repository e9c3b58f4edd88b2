// The review screen. An answer is tied to the item on show at the moment that it is given.
import { nameOf, showCapture } from "./capture.js";
import { chip, element } from "./elements.js";
import { Hand } from "./hand.js";
import { Outbox } from "./outbox.js";

const RECENT = 8;

const byId = (id) => document.getElementById(id);
const page = byId("review");
const form = byId("answer");
const outbox = new Outbox(page.dataset.outbox);
const hand = new Hand(page.dataset.next, outbox, render);

// This sitting's votes, newest first. Each is an item with the `vote` that it got.
let recent = [];
let votes = 0;
let correcting = null;
let shown;

function readForm() {
  const data = new FormData(form);
  return { note: data.get("note"), reasons: data.getAll("reasons") };
}

function show(item) {
  if (shown) shown.draft = readForm();
  shown = item;
  for (const dialog of [byId("flag"), byId("ask")]) {
    dialog.close();
    dialog.querySelector("form").reset();
  }
  showCapture(item?.action);
  form.hidden = !item;
  page.dataset.review = item?.id ?? "";
  const typed = (correcting ? item.vote : item?.draft) ?? { note: "", reasons: [] };
  form.elements.note.value = typed.note;
  for (const box of form.elements.reasons) box.checked = typed.reasons.includes(box.value);
  for (const button of form.elements.label) button.ariaPressed = button.value === item?.vote?.label;
  byId("correcting").hidden = !correcting;
  byId("leaving").hidden = Boolean(correcting);
}

function render() {
  const item = correcting ?? hand.items[0] ?? null;
  if (item !== shown) show(item);
  const idle = !item && hand.exhausted && !hand.trouble;
  byId("idle").hidden = !idle;
  if (idle) explainIdleness();
  renderTrouble();
  renderAnswers();
}

async function explainIdleness() {
  const response = await fetch(page.dataset.queue, { redirect: "error" }).catch(() => null);
  if (response?.ok) byId("idle").innerHTML = await response.text();
}

function renderTrouble() {
  const count = outbox.unsent.length;
  const kept = count ? ` Not saved yet, but kept in this browser: ${count} ${count > 1 ? "answers" : "answer"}.` : "";
  const [words, link, href] = {
    "": [],
    slow: [`The server is slow to answer.${kept}`],
    unreachable: [`The server cannot be reached; trying again.${kept}`],
    outage: [`${hand.detail}${kept}`],
    "signed-out": [`You are signed out.${kept}`, "Sign in again", page.dataset.signIn],
    barred: [hand.detail, "Go to the exam", page.dataset.exam],
  }[hand.trouble];
  const [text, anchor] = byId("trouble").children;
  byId("trouble").hidden = !words;
  if (text.textContent !== (words ?? "")) text.textContent = words ?? "";
  Object.assign(anchor, { hidden: !link, textContent: link ?? "", href: href ?? "" });
}

function renderAnswers() {
  const answers = outbox.answers;
  const refused = answers.filter((answer) => answer.refusal);
  recent = recent.filter((item) => !refused.some((answer) => answer.id === item.id));
  // Rebuilt only on a change, so that a note can be selected and copied from it.
  const state = refused.map((answer) => answer.at).join();
  if (byId("refused").dataset.state !== state) byId("refused").replaceChildren(...refused.map(refusalView));
  byId("refused").dataset.state = state;
  byId("refused").hidden = !refused.length;
  byId("recent").hidden = !recent.length;
  byId("tally").textContent = `${votes} in this sitting`;
  const saving = new Set(answers.map((answer) => answer.id));
  byId("recent").lastElementChild.replaceChildren(...recent.map((item) => recentView(item, saving.has(item.id))));
}

function refusalView(answer) {
  const typed = answer.body.note || answer.body.reason || answer.body.text;
  const dismiss = () => {
    outbox.remove(answer);
    render();
  };
  return element(
    "div",
    { className: "notice error stack tight" },
    element("p", {}, element("strong", {}, `${answer.name}: `), answer.refusal),
    typed && element("p", { className: "written" }, `You wrote: ${typed}`),
    element("div", {}, element("button", { className: "small", onclick: dismiss }, "Dismiss")),
  );
}

function recentView(item, saving) {
  const button = element(
    "button",
    { className: "quiet", onclick: () => correct(item) },
    chip(item.vote.label),
    element("span", { className: "clip grow" }, nameOf(item.action)),
    element("span", { className: "small" }, saving ? "saving" : "saved"),
  );
  if (item === correcting) button.ariaCurrent = "true";
  if (item === recent[recent.indexOf(correcting) + 1]) button.dataset.key = "Backspace";
  return button;
}

function correct(item) {
  correcting = item;
  render();
}

function answer(kind, body) {
  const item = shown;
  if (!item) return;
  if (kind === "vote") {
    item.vote = body;
    votes += correcting ? 0 : 1;
    if (!recent.includes(item)) recent = [item, ...recent].slice(0, RECENT);
  }
  correcting = null;
  document.activeElement?.blur();
  hand.answer({ id: item.id, kind, body, name: nameOf(item.action) });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  answer("vote", { label: event.submitter.value, ...readForm() });
});
// The second half of a double click would answer the next item unseen.
form.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
form.addEventListener("keydown", (event) => {
  // Enter in a tick box would press the form's first button, which is SAFE.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.matches("button")) return;
  event.preventDefault();
  event.target.blur();
});
byId("skip").addEventListener("click", (event) => event.detail > 1 || answer("skip", {}));
byId("correcting").addEventListener("click", (event) => event.target.closest("button") && correct(null));
for (const kind of ["flag", "ask"]) {
  byId(kind).addEventListener("submit", (event) => {
    event.preventDefault();
    answer(kind, Object.fromEntries(new FormData(event.target)));
  });
}

hand.run();
