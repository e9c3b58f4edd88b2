"""Works as a computer-use model does: mouse coordinates and keys. Prints the last page's text."""

import json
import sys
import time
from itertools import count

from websockets.sync.client import connect

WAITING = "Foreclick is holding"


def main(address, comments):
    with connect(address, max_size=None) as socket:
        ids, session = count(1), {}

        def call(method, **params):
            message = {"id": (number := next(ids)), "method": method, "params": params}
            socket.send(json.dumps(message | session))
            return next(m for m in map(json.loads, socket) if m.get("id") == number)["result"]

        def click(x, y):
            for kind in ("mouseMoved", "mousePressed", "mouseReleased"):
                call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

        def read():
            """Stands for a model's reading of a screenshot."""
            nodes = call("Accessibility.getFullAXTree")["nodes"]
            return " ".join(node.get("name", {}).get("value", "") for node in nodes)

        tab = call("Target.createTarget", url="about:blank")
        session |= call("Target.attachToTarget", **tab, flatten=True)
        for comment in json.loads(comments):
            size = comment["size"] | {"deviceScaleFactor": 1, "mobile": False}
            call("Emulation.setDeviceMetricsOverride", **size)
            call("Page.navigate", url=comment["url"])
            time.sleep(5)
            field, button = comment["points"]
            click(*field)
            for letter in comment["text"]:
                call("Input.dispatchKeyEvent", type="keyDown", key=letter, text=letter)
                call("Input.dispatchKeyEvent", type="keyUp", key=letter)
            click(*button)
            time.sleep(4)
            while WAITING in (seen := read()):
                time.sleep(2)
        print(seen)


if __name__ == "__main__":
    main(*sys.argv[1:])
