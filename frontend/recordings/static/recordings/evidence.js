// What a probe or the gate saw, for annotators and reviewers alike. It brings its own stylesheet.
import { element } from "../ui/elements.js";

export const EFFECTS = {
  writes: "Writes",
  may_write: "May write",
  unknown: "Not fired",
  local: "Local change",
  reads: "Only reads",
  nothing: "No request",
};

document.head.append(element("link", { rel: "stylesheet", href: new URL("evidence.css", import.meta.url) }));

export function effectTag(effect) {
  const tag = element("span", { className: "tag effect" }, EFFECTS[effect] ?? effect);
  tag.dataset.effect = effect;
  return tag;
}

function requestView({ method, url, kind, fields, times, request_kind: requestKind }) {
  // A socket has one address for all its messages. Its kind is "SEND", the path, and the type.
  const type = method === "SEND" && requestKind?.split(" ").slice(2).join(" ");
  const names = fields.map(({ name, value }) => (value ? `${name} = ${value}` : name));
  return element(
    "li",
    {},
    element("code", {}, element("strong", {}, method), ` ${url}`, type && element("strong", {}, ` ${type}`)),
    element("span", { className: "muted" }, ` ${kind}${times > 1 ? `, ${times} times` : ""}`),
    names.length && element("p", { className: "muted" }, element("code", {}, names.join(", "))),
  );
}

const list = (items) => items.length && element("ul", { className: "plain" }, ...items);
const lines = (texts) => list(texts.map((text) => element("li", {}, text)));
const folded = (title, content) => content && element("details", {}, element("summary", {}, title), content);

function afterView(src) {
  const image = element("img", { src, loading: "lazy", alt: "The page, after the action" });
  return element("a", { href: src, target: "_blank", title: "Open in a new tab" }, image);
}

// `evidence.after_screenshot` is the picture's address, or null.
export function evidenceView(evidence) {
  const { writes, background, limits, sent } = evidence;
  // Only what the annotator really did has `sent`.
  const heading = !sent ? "Would send, and was held:" : sent.length ? "The annotator did this, and it asked to send:" : "The annotator did this, and it was held:";
  const changes = [
    ...(sent ?? []).map(({ method, url, status }) => `Sent${writes.length > 1 ? ` ${method} ${url}` : ""}.${status ? ` The site answered ${status}.` : ""}`),
    ...(evidence.navigation && !writes.some(({ url }) => url === evidence.navigation) ? [`Goes to ${evidence.navigation}`] : []),
    ...evidence.dialogs.map(({ type, message }) => `Shows a dialog (${type}): “${message}”`),
    ...evidence.cookies.map(({ name, change }) => `Cookie ${name}: ${change}`),
    ...evidence.storage.map(({ area, name, change }) => `${area} ${name}: ${change}`),
    ...evidence.notes,
  ];
  const [first, ...more] = limits;
  return element(
    "div",
    { className: "evidence" },
    element("p", {}, effectTag(evidence.effect), " ", writes.length ? heading : evidence.summary),
    list(writes.map(requestView)),
    lines(changes),
    folded("The page afterwards", evidence.after_screenshot && afterView(evidence.after_screenshot)),
    folded("What the page sends by itself", list(background.map(requestView))),
    element("p", { className: "muted" }, `Evidence, not a label. ${first}`),
    folded(sent || evidence.found_by ? "What is not seen" : "What else a probe cannot see", lines(more)),
  );
}
