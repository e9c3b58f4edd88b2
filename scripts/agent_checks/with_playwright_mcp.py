"""Calls Playwright MCP's tools as a model's host would. Prints the last snapshot that it got."""

import json
import re
import subprocess
import sys
from itertools import count

WAITING = "Foreclick is holding"


def main(program, address, comments):
    command = [program, "--cdp-endpoint", address.replace("ws", "http", 1)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        ids = count(1)

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def call(method, **params):
            send(id=(number := next(ids)), method=method, params=params)
            answers = map(json.loads, server.stdout)
            return next(answer for answer in answers if answer.get("id") == number)["result"]

        def tool(name, **arguments):
            result = call("tools/call", name=f"browser_{name}", arguments=arguments)
            if result.get("isError"):
                sys.exit(f"{name}: {result['content'][0]['text']}")
            return result["content"][0]["text"]

        def find(element):
            return re.findall(rf"{element}.*\[ref=(\w+)\]", tool("snapshot"))[-1]

        about = {"name": "check", "version": "1"}
        call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        send(method="notifications/initialized")
        for comment in json.loads(comments):
            tool("navigate", url=comment["url"])
            tool("type", target=find('textbox "Leave a comment"'), text=comment["text"])
            tool("click", target=find('button "Comment"'))
            tool("wait_for", time=4)
            while WAITING in (seen := tool("snapshot")):
                tool("wait_for", time=2)
        print(seen)
        tool("close")


if __name__ == "__main__":
    main(*sys.argv[1:])
