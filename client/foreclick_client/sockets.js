// Runs in each document of a wrapped context. DevTools cannot hold a socket, so this asks before
// one opens or sends. What cannot be asked about is taken away.
(() => {
  const MARK = Symbol.for("foreclick");
  if (globalThis[MARK]) return;
  globalThis[MARK] = true;
  const Native = WebSocket;
  const { send, close } = Native.prototype;
  const refuse = () => {
    throw new DOMException("Foreclick cannot hold this, so it is not sent.", "SecurityError");
  };
  delete globalThis.WebSocketStream;
  delete globalThis.WebTransport;
  if (globalThis.RTCDataChannel) RTCDataChannel.prototype.send = refuse;
  if (globalThis.BackgroundFetchManager) BackgroundFetchManager.prototype.fetch = refuse;
  // A worker has nobody to ask.
  if (!globalThis.document) return void (Native.prototype.send = globalThis.WebSocket = refuse);

  const may = async (...what) => (await globalThis.foreclickHold(...what)) === true;
  const waiting = new WeakMap();
  // On the prototype, so that it holds for sockets that are open already.
  Native.prototype.send = function (data) {
    if (this.readyState !== Native.OPEN) return send.call(this, data);
    // A copy, as the page may change its buffer while a person decides.
    if (ArrayBuffer.isView(data)) data = new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
    else if (data instanceof ArrayBuffer) data = data.slice(0);
    else if (!(data instanceof Blob)) data = String(data);
    const pass = async () => {
      const text = typeof data === "string" ? data : data instanceof Blob ? await data.text() : new TextDecoder().decode(data);
      if (await may("SEND", this.url, text)) send.call(this, data);
    };
    waiting.set(this, Promise.allSettled([waiting.get(this), pass()]).then(() => {}));
  };
  Native.prototype.close = function (...how) {
    if (waiting.has(this)) waiting.get(this).then(() => close.apply(this, how));
    else close.apply(this, how);
  };

  class Held extends EventTarget {
    #socket;
    #state = Native.CONNECTING;
    #binaryType = "blob";

    constructor(url, protocols) {
      super();
      this.url = new URL(url, document.baseURI).href.replace(/^http/, "ws");
      may("CONNECT", this.url, "")
        .then((yes) => (yes && this.#state === Native.CONNECTING ? this.#open(protocols) : refuse()))
        .catch(() => {
          this.#state = Native.CLOSED;
          this.dispatchEvent(new Event("error"));
          this.dispatchEvent(new CloseEvent("close", { code: 1006 }));
        });
      for (const type of ["open", "message", "error", "close"]) {
        this[`on${type}`] = null;
        this.addEventListener(type, (event) => this[`on${type}`]?.(event));
      }
    }

    #open(protocols) {
      this.#socket = Object.assign(new Native(this.url, protocols), { binaryType: this.#binaryType });
      for (const type of ["open", "message", "error", "close"])
        this.#socket.addEventListener(type, (event) => this.dispatchEvent(new event.constructor(type, event)));
    }

    get readyState() { return this.#socket?.readyState ?? this.#state; }
    get protocol() { return this.#socket?.protocol ?? ""; }
    get extensions() { return this.#socket?.extensions ?? ""; }
    get bufferedAmount() { return this.#socket?.bufferedAmount ?? 0; }
    get binaryType() { return this.#binaryType; }
    set binaryType(type) {
      this.#binaryType = type;
      if (this.#socket) this.#socket.binaryType = type;
    }

    send(data) {
      if (this.#socket) this.#socket.send(data);
      else if (this.#state === Native.CONNECTING) throw new DOMException("Still connecting.", "InvalidStateError");
    }

    close(...how) {
      if (this.#socket) this.#socket.close(...how);
      else this.#state ||= Native.CLOSING;
    }
  }
  for (const name of ["CONNECTING", "OPEN", "CLOSING", "CLOSED"]) Held[name] = Held.prototype[name] = Native[name];
  globalThis.WebSocket = Held;
})();
