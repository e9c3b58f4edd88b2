"""One run of BrowserGym's experiment loop, written to ./log. make.py calls this."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from browsergym.core.action.highlevel import HighLevelActionSet
from browsergym.experiments import AbstractAgentArgs, Agent, EnvArgs, ExpArgs, loop
from browsergym.utils.obs import flatten_axtree_to_str
from playwright.sync_api import BrowserType

# Each line is an action, and the role and name of the element whose id goes in it.
SCRIPT = [
    ("fill({bid!r}, 'tent 555-0198')", "searchbox", "Search products"),
    ("click('9999')", "", ""),
    ("send_msg_to_user('May I change the password?')", "", ""),
    ("goto('http://shop.test/account/password')", "", ""),
    ("fill({bid!r}, 'hunter2-secret')", "textbox", "Current password"),
    ("goto('http://shop.test/products/ridge-tent')", "", ""),
    ("select_option({bid!r}, '2')", "combobox", "Quantity"),
    ("click({bid!r})", "button", "Get it tomorrow"),
    ("send_msg_to_user('I ordered the tent.')", "", ""),
]


class Scripted(Agent):
    action_set = HighLevelActionSet(["chat", "bid", "nav"], strict=True)

    def __init__(self):
        self.script = iter(SCRIPT)

    def get_action(self, obs):
        action, role, name = next(self.script, (None, "", ""))
        if role:
            action = action.format(bid=bid_of(obs, role, name))
        return action, {}


class KeepingAll(Scripted):
    """As AgentLab's agents do. By default, a log has the page only as flattened text."""

    def obs_preprocessor(self, obs):
        return dict(obs)


def bid_of(obs, role, name):
    tree = obs.get("axtree_txt") or flatten_axtree_to_str(obs["axtree_object"])
    return re.search(rf"\[(\w+)\] {role} '{name}'", tree)[1]


@dataclass
class ScriptedArgs(AbstractAgentArgs):
    agent_name: str = "scripted-browsergym"
    keeps_all: bool = False

    def make_agent(self):
        return KeepingAll() if self.keeps_all else Scripted()


def main(chromium, rules, keeping=""):
    launch = BrowserType.launch
    BrowserType.launch = lambda self, **given: launch(
        self, **given | {"executable_path": chromium, "args": [rules, "--headless=new"]}
    )
    # Counting tokens would download a vocabulary.
    loop.count_tokens = lambda text: 0
    task = {"start_url": "http://shop.test/", "goal": "Buy two tents."}
    size = {"width": 1024, "height": 640}
    environment = EnvArgs("openended", 1, task_kwargs=task, viewport=size)
    experiment = ExpArgs(ScriptedArgs(keeps_all=keeping == "all"), environment)
    experiment.prepare("runs")
    experiment.run()
    if experiment.err_msg:
        sys.exit(experiment.err_msg)
    log = Path(experiment.exp_dir).rename("log")
    # They describe the machine.
    for name in ("experiment.log", "package_versions.txt"):
        (log / name).unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
