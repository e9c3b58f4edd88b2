"""The least that a gate can do: pause each request of a Chromium, and continue it unread."""

import json
import sys

import httpx
from websockets.sync.client import connect


def main(address: str) -> None:
    url = httpx.get(f"{address}/json/version").json()["webSocketDebuggerUrl"]
    with connect(url, compression=None, proxy=None, max_size=None) as socket:
        socket.send(json.dumps({"id": 0, "method": "Fetch.enable"}))
        for number, message in enumerate(map(json.loads, socket), 1):
            if message.get("method") == "Fetch.requestPaused":
                own = {"requestId": message["params"]["requestId"]}
                command = {"id": number, "method": "Fetch.continueRequest", "params": own}
                socket.send(json.dumps(command))
            elif message.get("id") == 0 and "result" in message:
                print("ready", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
