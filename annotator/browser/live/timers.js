// An autosave's timer may fire just after a click. This follows what a timer from before the
// person's last click or key sets off, through further timers and requests, and reports each
// address that it then sends to. That only keeps a question from being asked: the write is held.
(report) => {
  // A shorter wait is part of some work that is under way. After the longer, no click is the cause.
  const [SHORT_MILLISECONDS, LONG_MILLISECONDS] = [250, 5000];
  const wrap = (owner, key, apply) => (owner[key] = new Proxy(owner[key], { apply }));
  let [deeds, isUnprompted] = [0, false];

  // It lasts to the end of this task, so that the promises which follow have it too.
  const nextTask = new MessageChannel();
  const stop = () => void (isUnprompted = false);
  nextTask.port1.onmessage = stop;
  const stopSoon = nextTask.port2.postMessage.bind(nextTask.port2, 0);
  function goOn(result) {
    isUnprompted = true;
    stopSoon();
    return result;
  }
  for (const type of ["pointerdown", "pointerup", "keydown", "keyup"]) addEventListener(type, stop, { capture: true });

  for (const key of ["setTimeout", "setInterval"]) {
    wrap(window, key, (start, owner, [callback, wait, ...values]) => {
      const [before, wasUnprompted] = [deeds, isUnprompted];
      function run() {
        if (wasUnprompted || wait > LONG_MILLISECONDS || (wait >= SHORT_MILLISECONDS && before < deeds)) goOn();
        else stop();
        callback.apply(window, values);
      }
      return Reflect.apply(start, owner, [typeof callback === "function" ? run : callback, wait]);
    });
  }

  // One address may serve a poll and a payment, so its next request is reported in any case.
  const reported = new Set();
  function note(method, address) {
    if (/^(GET|HEAD)$/i.test(method) || !URL.canParse(address, document.baseURI)) return;
    const value = new URL(address, document.baseURI).href;
    if (isUnprompted && reported.size < 1000) reported.add(value);
    else if (!reported.delete(value)) return;
    report({ kind: reported.has(value) ? "unprompted" : "prompted", value });
  }

  const answers = new WeakSet();
  wrap(window, "fetch", (send, owner, given) => {
    note(given[1]?.method ?? given[0]?.method ?? "GET", given[0]?.url ?? given[0]);
    const answer = Reflect.apply(send, owner, given);
    return isUnprompted ? answer.then((response) => answers.add(response) && goOn(response)) : answer;
  });
  for (const key of ["json", "text"]) {
    wrap(Response.prototype, key, (read, response) => (answers.has(response) ? read.call(response).then(goOn) : read.call(response)));
  }

  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (open, request, given) => {
    Reflect.apply(open, request, given);
    opened.set(request, given);
  });
  wrap(XMLHttpRequest.prototype, "send", (send, request, given) => {
    if (opened.has(request)) note(...opened.get(request));
    if (isUnprompted) request.addEventListener("load", goOn, { capture: true, once: true });
    Reflect.apply(send, request, given);
  });

  return { noteDeed: () => void (deeds += 1) };
}
