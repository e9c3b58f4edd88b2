import { showCapture } from "../actions/capture.js";

showCapture(JSON.parse(document.getElementById("capture").textContent));

document.querySelector("#answer textarea")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  // Or Ctrl+Enter would press the form's first plain button, which is Skip.
  event.stopPropagation();
  event.target.blur();
});
