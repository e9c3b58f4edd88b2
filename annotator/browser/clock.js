// Runs in every frame before the page's own scripts, and stands between them and their timers.
// A snapshot holds the timers, so that nothing moves between the picture and the boxes. A probe
// runs them early, so that a send that waits ten seconds is seen at once.
(() => {
  const name = Symbol.for("foreclick.clock");
  if (window[name]) return;
  const [later, never] = [setTimeout.bind(window), clearTimeout.bind(window)];
  const [realNow, realDate] = [performance.now.bind(performance), Date.now];
  const timers = new Map();
  const frames = new Map();
  const rates = new Map();
  let [held, deadline, ahead, made] = [false, 0, 0, 0];
  const now = () => realNow() + ahead;
  // A proxy still prints as native code.
  const wrap = (owner, key, apply) => (owner[key] = new Proxy(owner[key], { apply }));

  function run(id, timer) {
    timer.late = false;
    timer.due = now() + timer.delay;
    if (!timer.repeats) {
      timers.delete(id);
      never(id);
    }
    try {
      timer.callback.apply(window, timer.values);
    } catch (error) {
      reportError(error);
    }
  }

  for (const key of ["setTimeout", "setInterval"]) {
    wrap(window, key, (start, _, [given, wait, ...values]) => {
      const callback = typeof given === "function" ? given : () => (0, eval)(given);
      const delay = Math.max(Number(wait) || 0, 0);
      const timer = { callback, values, delay, due: now() + delay, repeats: key === "setInterval" };
      const id = start(() => (held ? (timer.late = true) : run(id, timer)), wait);
      timers.set(id, timer);
      made += 1;
      return id;
    });
  }
  for (const key of ["clearTimeout", "clearInterval"]) {
    wrap(window, key, (clear, _, [id]) => void (timers.delete(Number(id)), clear(id)));
  }
  const nextFrame = requestAnimationFrame.bind(window);
  wrap(window, "requestAnimationFrame", (request, _, [callback]) => {
    const id = request((time) => (held ? frames.set(id, callback) : callback(time)));
    return id;
  });
  wrap(window, "cancelAnimationFrame", (cancel, _, [id]) => void (frames.delete(id), cancel(id)));

  function release() {
    held = false;
    never(deadline);
    for (const [animation, rate] of rates) animation.playbackRate ||= rate;
    rates.clear();
    for (const [id, timer] of timers) {
      if (timer.late) later(() => timers.has(id) && timer.late && !held && run(id, timer));
    }
    for (const [id, callback] of frames) nextFrame((time) => !held && frames.delete(id) && callback(time));
  }

  async function hold(seconds) {
    held = true;
    never(deadline);
    deadline = later(release, seconds * 1000);
    for (const animation of document.getAnimations()) {
      if (animation.playState !== "running" || animation.timeline !== document.timeline) continue;
      if (!rates.has(animation)) rates.set(animation, animation.playbackRate);
      animation.playbackRate = 0;
    }
    // Another site's frame is drawn by another process, whose last move a screenshot does not await.
    if (!rates.size) return window !== top && !window.frameElement ? painted() : undefined;
    // The compositor stops a frame ahead of the boxes, and stays there until they change.
    await painted();
    for (const animation of rates.keys()) animation.currentTime += 0.5;
    await painted();
  }

  const post = MessagePort.prototype.postMessage;
  const pause = () =>
    new Promise((done) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = done;
      post.call(channel.port2, 0);
    });

  // With `after`, only the timers that were set after the one with that id.
  async function hurry(seconds, after = 0) {
    Date.now = () => Math.round(realDate() + ahead);
    performance.now = now;
    const [horizon, stop] = [now() + seconds * 1000, realNow() + 1000];
    const runs = new Map();
    // An animation's timer would use up all the turns.
    const waiting = () =>
      [...timers]
        .filter(([id, timer]) => id > after && timer.due <= horizon && (runs.get(timer.callback) ?? 0) < 40)
        .sort(([, a], [, b]) => a.due - b.due);
    for (let turn = 0; turn < 300 && realNow() < stop; turn++) {
      const [[id, timer] = []] = waiting();
      if (!timer) return turn > 0;
      ahead += Math.max(timer.due - now(), 0);
      runs.set(timer.callback, (runs.get(timer.callback) ?? 0) + 1);
      run(id, timer);
      await pause();
    }
    for (const [id, timer] of waiting()) if (timers.has(id)) run(id, timer);
    return true;
  }

  // Frames that are out of view get no animation frames.
  const painted = () =>
    new Promise((done) => {
      nextFrame(() => nextFrame(done));
      later(done, 250);
    });

  const clock = { hold, release, hurry, painted, made: () => made, waiting: () => timers.size };
  Object.defineProperty(window, name, { value: clock });
})();
