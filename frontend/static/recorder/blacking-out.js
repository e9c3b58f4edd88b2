// Blacking out a region or a text, on the server, so that the original is gone.
import { send } from "./connection.js";
import { now, select } from "./labelling.js";
import { showDraft } from "./modes.js";
import { notify } from "./notices.js";
import { announce, counted, focusWork, on, part, post } from "./page.js";

const form = part("black-out-text");
// The browser masks these in every later picture. A new browser must be told again.
const hidden = new Set();
let queue = Promise.resolve();

async function blackOut(uid, wish) {
  const answer = await post(`drafts/${uid}/black-out`, wish).catch(() => null);
  const result = await answer?.json().catch(() => null);
  if (!answer?.ok) return notify(`Nothing was blacked out. ${result?.detail ?? "The server did not take it."}`, "error");
  if (wish.text) {
    hidden.add(wish.text);
    send("hide", { text: wish.text });
  }
  announce("blacked out", { text: wish.text, draft: result.draft });
  const unchanged = now.draft?.screenshot === result.draft.screenshot;
  if (now.draft?.uid === uid) await showDraft(result.draft, { blackingOut: now.blackingOut });
  if (result.left) notify(`It is still in ${counted(result.left, "capture")} with a verdict. Ask a lead to erase them.`);
  else if (unchanged && wish.text) notify("That text is not in this picture. It is masked wherever else it occurs.");
  else notify("Blacked out. The original is gone.", "success");
}

function request(wish) {
  const { uid } = now.draft;
  queue = queue.then(() => blackOut(uid, wish));
}

part("black-out").onclick = () => {
  now.blackingOut = Boolean(now.draft) && !now.blackingOut;
  select(null);
  focusWork();
};
form.onsubmit = (event) => {
  event.preventDefault();
  request({ text: form.elements.text.value });
  form.reset();
};
on("drawn", (region) => now.blackingOut && request({ region }));
on("browser", ({ state }) => state === "open" && hidden.forEach((text) => send("hide", { text })));
on("rendered", () => {
  part("black-out").ariaPressed = now.blackingOut;
  form.hidden = !now.blackingOut;
});
