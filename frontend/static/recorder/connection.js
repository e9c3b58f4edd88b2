// The socket to this person's browser. It reconnects by itself, and the browser waits meanwhile.
import { announce, on } from "./page.js";

let socket = null;
let failures = 0;
let givenUp = false;

export function connect() {
  givenUp = false;
  const opened = (socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws"))));
  let explained = false;
  opened.onmessage = ({ data }) => {
    if (data instanceof Blob) return announce("picture", data);
    const message = JSON.parse(data);
    explained = ["signed out", "refused"].includes(message.type);
    if (!explained) failures = 0;
    announce(message.type, message);
  };
  opened.onclose = () => {
    if (givenUp || socket !== opened) return;
    if (!explained) announce("offline");
    setTimeout(connect, Math.min(300 * 2 ** failures++, 5000));
  };
}

export function send(type, more = {}) {
  const isOpen = socket?.readyState === WebSocket.OPEN;
  if (isOpen) socket.send(JSON.stringify({ type, ...more }));
  return isOpen;
}

on("saved", () => send("labelled"));
on("replaced", () => {
  givenUp = true;
  socket.close();
});
