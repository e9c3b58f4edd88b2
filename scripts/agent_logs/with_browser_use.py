"""One run of browser-use's agent, written to ./log. make.py calls this."""

import asyncio
import json
import os
import re
import shutil
import sys
from pathlib import Path

os.environ |= {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_CONFIG_DIR": str(Path("config").resolve()),
    "SKIP_LLM_API_KEY_VERIFICATION": "true",
    **{f"TIMEOUT_Browser{event}Event": "240" for event in ("Start", "Launch", "StateRequest")},
}

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion

# Each turn's actions. An "index" is a pattern for the element's line in the agent's prompt.
SCRIPT = [
    [{"navigate": {"url": "http://shop.test/"}}],
    [{"input": {"index": "<input[^>]*type=search", "text": "tent 555-0198"}}],
    [{"click": {"index": 99999}}],
    [{"navigate": {"url": "http://shop.test/account/password"}}],
    [{"input": {"index": "<input[^>]*type=password", "text": "hunter2-secret"}}],
    [{"navigate": {"url": "http://shop.test/products/ridge-tent"}}],
    [
        {"select_dropdown": {"index": "<select", "text": "2"}},
        {"click": {"index": r"<button[^>]*>\s*Get it tomorrow"}},
    ],
    [{"done": {"text": "I ordered the tent.", "success": True}}],
]


class Scripted:
    """Stands where the language model would."""

    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self):
        self.script = iter(SCRIPT)

    async def ainvoke(self, messages, output_format=None, **_):
        actions = next(self.script)
        prompt = "\n".join(message.text for message in messages)
        for given in (given for action in actions for given in action.values()):
            if isinstance(given.get("index"), str):
                given["index"] = int(re.findall(rf"\[(\d+)\]{given['index']}", prompt)[-1])
        said = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": actions}
        return ChatInvokeCompletion(completion=output_format.model_validate(said), usage=None)


async def run(chromium, rules):
    browser = Browser(
        executable_path=chromium,
        args=[rules],
        headless=True,
        chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        enable_default_extensions=False,
        viewport={"width": 1024, "height": 640},
    )
    agent = Agent("Buy two tents.", Scripted(), browser=browser, use_judge=False, step_timeout=600)
    await agent.run(max_steps=len(SCRIPT) + 2)
    agent.save_history("log/history.json")


def gather_screenshots():
    """The history names them by their path in a temporary folder of this machine."""
    path = Path("log/history.json")
    log = json.loads(path.read_text())
    Path("log/screenshots").mkdir()
    for state in (turn["state"] for turn in log["history"]):
        if shot := state["screenshot_path"]:
            state["screenshot_path"] = f"screenshots/{Path(shot).name}"
            shutil.move(shot, f"log/{state['screenshot_path']}")
    path.write_text(json.dumps(log, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    asyncio.run(run(*sys.argv[1:]))
    gather_screenshots()
