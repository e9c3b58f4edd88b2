"""browser-use's own agent, with a script for a model. Prints the last prompt that it was given."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

os.environ |= {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_CONFIG_DIR": str(Path("config").resolve()),
    "BROWSER_USE_LOGGING_LEVEL": "result",
    "SKIP_LLM_API_KEY_VERIFICATION": "true",
}

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion

WAITING = "Foreclick is holding"


class Scripted:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self, comments):
        self.prompt, self.actions = "", self.script(comments)

    def script(self, comments):
        for comment in comments:
            yield {"navigate": {"url": comment["url"]}}
            yield {"scroll": {"down": True, "pages": 10}}
            yield {"input": {"index": self.index("<textarea"), "text": comment["text"]}}
            yield {"click": {"index": self.index("<button[^>]*comment-button")}}
            yield {"wait": {"seconds": 4}}
            while WAITING in self.prompt:
                yield {"wait": {"seconds": 2}}
        print(self.prompt)
        yield {"done": {"text": "Done.", "success": True}}

    def index(self, pattern):
        if not (found := re.findall(rf"\[(\d+)\]{pattern}", self.prompt)):
            sys.exit(f"{pattern} is not in the prompt:\n{self.prompt}")
        return int(found[-1])

    async def ainvoke(self, messages, output_format=None, **_):
        self.prompt = "\n".join(message.text for message in messages[1:])
        said = {"evaluation_previous_goal": "", "memory": "", "next_goal": ""}
        said["action"] = [next(self.actions)]
        return ChatInvokeCompletion(completion=output_format.model_validate(said), usage=None)


async def run(address, comments):
    browser = Browser(cdp_url=address)
    model = Scripted(json.loads(comments))
    await Agent("Write two comments.", model, browser=browser, use_judge=False).run(max_steps=40)


if __name__ == "__main__":
    asyncio.run(run(*sys.argv[1:]))
