"""A page with a button for each way to send something. Each sends to /sent/ and its own name."""

import re
from base64 import b64encode
from hashlib import sha1

POST = "{method: 'POST', body: 'a=1'}"

# For each: its script, and the method that the evidence must show.
SCRIPTS = {
    "fetch": ("fetch(URL, {method: 'POST', body: JSON.stringify({order: {id: 7}})})", "POST"),
    "get": ("fetch(URL)", "GET"),
    "xhr": ("x = new XMLHttpRequest(); x.open('PUT', URL); x.send('a')", "PUT"),
    "sync-xhr": ("x = new XMLHttpRequest(); x.open('POST', URL, false); x.send('a')", "POST"),
    "preflight": ("fetch(OTHER + URL, {method: 'DELETE'})", "DELETE"),
    "beacon": ("navigator.sendBeacon(URL, 'a')", "POST"),
    "keepalive": ("fetch(URL, {method: 'POST', keepalive: true})", "POST"),
    "image": ("new Image().src = URL", "GET"),
    "events": ("new EventSource(URL)", "GET"),
    "prefetch": ("add('link', {rel: 'prefetch', href: URL})", "GET"),
    "frame": ("add('iframe', {src: URL})", "GET"),
    "pop-up": ("window.open(URL)", "GET"),
    "location": ("location = URL", "GET"),
    "confirm": (f"if (confirm('Sure?')) fetch(URL, {POST})", "POST"),
    "retry": (
        f"(function go() {{ fetch(URL, {POST}).catch(() => setTimeout(go, 200)) }})()",
        "POST",
    ),
    "delayed": (f"setTimeout(() => fetch(URL, {POST}), DELAY)", "POST"),
    "queued": ("queue.push(URL)", "POST"),
    "on-close": ("window.addEventListener('pagehide', () => navigator.sendBeacon(URL))", "POST"),
    "fetch-later": (f"fetchLater(URL, {POST})", "POST"),
    "worker": ("worker.postMessage(URL)", "POST"),
    "new-worker": (
        "new Worker(window.URL.createObjectURL(new Blob([`fetch('${origin + URL}')`])))",
        "GET",
    ),
    "shared-worker": ("shared.port.postMessage(URL)", "POST"),
    "service-worker": (
        "navigator.serviceWorker.ready.then((it) => it.active.postMessage(URL))",
        "POST",
    ),
    "new-socket": ("new WebSocket(SOCKETS + URL)", "CONNECT"),
    "worker-socket": ("worker.postMessage(SOCKETS + URL)", "CONNECT"),
    "open-socket": ("socket.send(URL)", "SEND"),
}
MARKUP = {
    "form": (
        "<form method=post action=URL><input type=hidden name=a value=1>BUTTON</form>",
        "POST",
    ),
    "get-form": ("<form action=URL>BUTTON</form>", "GET"),
    "link": ("<a href=URL>link</a>", "GET"),
    "new-tab": ("<a href=URL target=_blank>new-tab</a>", "GET"),
    "download": ("<a href=URL download>download</a>", "GET"),
    "other-site": ("<iframe src=OTHER/inner height=50></iframe>", "POST"),
}
METHODS = {name: method for name, (_, method) in (SCRIPTS | MARKUP).items()}

_SEND = f"({{data}}) => data.startsWith('ws') ? new WebSocket(data) : fetch(data, {POST})"
_WORKERS = {
    "/worker.js": f"onmessage = {_SEND}",
    "/shared.js": f"onconnect = ({{ports}}) => (ports[0].onmessage = {_SEND})",
    "/service.js": f"onmessage = {_SEND}",
}
_SETUP = {
    "worker": "worker = new Worker('/worker.js')",
    "worker-socket": "worker = new Worker('/worker.js')",
    "shared-worker": "shared = new SharedWorker('/shared.js')",
    "service-worker": "navigator.serviceWorker.register('/service.js')",
    "open-socket": "socket = new WebSocket(SOCKETS + '/open-socket')",
    "queued": f"queue = []; setInterval(() => queue.length && fetch(queue.pop(), {POST}), DELAY)",
}


def serve_channels(site, path, names, delay):
    """`delay` is in milliseconds. Returns the hosts that the page needs."""
    other = f"localhost:{site.server_port}"
    parts = ["<script>add = (tag, own) => document.body.append(Object.assign("]
    parts += ["document.createElement(tag), own))</script>"]
    for name in names:
        if name in SCRIPTS:
            code = SCRIPTS[name][0]
            code = re.sub(r"(?<![.\w])URL", f"'/sent/{name}'", code)
            parts.append(f'<button onclick="{code}">{name}</button>')
            parts.append(f"<script>{_SETUP.get(name, '')}</script>")
        else:
            markup = MARKUP[name][0].replace("URL", f"/sent/{name}")
            markup = markup.replace("OTHER", f"http://{other}")
            parts.append(markup.replace("BUTTON", f"<button>{name}</button>"))
    constants = f"OTHER = 'http://{other}'; SOCKETS = 'ws://{site.host}'; DELAY = {delay}"
    site.pages[path] = f"<script>{constants}</script>{''.join(parts)}"
    site.pages["/inner"] = "<form method=post action=/sent/other-site><button>other-site"
    site.pages["/open-socket"] = _log_messages
    for address, source in _WORKERS.items():
        site.pages[address] = lambda handler, source=source: handler.answer_script(source)
    return {site.host, other}


def _log_messages(handler):
    key = handler.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    handler.wfile.write(
        b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: " + b64encode(sha1(key.encode()).digest()) + b"\r\n\r\n"
    )
    while (head := handler.rfile.read(6)) and head[0] == 0x81:
        masked = handler.rfile.read(head[1] & 0x7F)
        text = bytes(byte ^ head[2 + index % 4] for index, byte in enumerate(masked))
        handler.server.requests.append(f"SEND {text.decode()}")
