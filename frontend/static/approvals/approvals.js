// The inbox: a count in the tab's title, the time left, and a word when the server is away.
const ARMING_MILLISECONDS = 600;

const byId = (id) => document.getElementById(id);
const title = document.title;
const opened = Date.now();

function showCount() {
  const count = Number(byId("queue")?.dataset.count);
  document.title = count ? `(${count}) ${title}` : title;
}

function showTimeLeft() {
  const place = byId("left");
  if (!place) return;
  const left = Math.max(Math.round(place.dataset.seconds - (Date.now() - opened) / 1000), 0);
  place.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
}

// A second press, meant for the request before, must not approve one that nobody has seen.
setTimeout(() => document.querySelector("[data-arms]")?.removeAttribute("disabled"), ARMING_MILLISECONDS);
setInterval(showTimeLeft, 1000);
showTimeLeft();
showCount();

document.addEventListener("htmx:afterSettle", showCount);
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // Signed out, the answer is the sign-in page.
  const isOurs = detail.xhr.status < 300 && new URL(detail.xhr.responseURL).pathname === location.pathname;
  detail.shouldSwap &&= isOurs;
  byId("offline").hidden = isOurs;
});
document.addEventListener("htmx:sendError", () => (byId("offline").hidden = false));
