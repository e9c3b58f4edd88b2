"""BrowserGym pins an old Playwright, so its `step` is restated here: run the action's code."""
# ruff: noqa: F811

import runpy
import sys
from types import SimpleNamespace

import pytest

from tests.annotator.browser.loopback import site, start_site  # noqa: F401
from tests.client.browser.conftest import received

TAB_SCRIPT = """const event = new Event('pageshow', {
    bubbles: true,  // Whether the event bubbles up through the DOM or not
    cancelable: false  // Whether the event can be canceled
});
window.dispatchEvent(event);
"""


class Wrapper:
    def __init__(self, env):
        self.env = self.unwrapped = env


class Env:
    def __init__(self, page):
        self.page, self.unwrapped, self.action_mapping = page, self, None
        self.chat = SimpleNamespace(messages=[])

    def reset(self):
        return {"goal": "Pay the bill."}, {}

    def step(self, action):
        def say(text):
            self.chat.messages.append({"role": "assistant", "message": text})

        try:
            exec(self.action_mapping(action), {"page": self.page, "say": say})
        except Exception as error:
            return {"last_action_error": f"{type(error).__name__}: {error}"}, 0, False, False, {}
        return {"last_action_error": ""}, 0, action.startswith("say"), False, {}


def test_a_stopped_action_is_an_error_to_read_and_an_episode_is_a_trace(
    foreclick, project, raw, monkeypatch, site
):
    monkeypatch.setitem(sys.modules, "gymnasium", SimpleNamespace(Wrapper=Wrapper))
    guarded_env = runpy.run_module("foreclick_client.browsergym")["GuardedEnv"]
    foreclick.every_label_means("block")
    options = {"trace": True, "screenshots": False, "wait": 0.1}
    env = guarded_env(Env(raw), foreclick.url, project.slug, foreclick.token, **options)
    env.reset()

    def error_of(action):
        return env.step(action)[0]["last_action_error"].partition(":")[0]

    assert error_of("page.click('#pay')") == "Blocked"
    assert error_of(f"page.evaluate({TAB_SCRIPT!r})") == ""
    assert error_of(f"page.request.post({site.url!r})") == "Unjudged"
    assert raw.evaluate("done") == []
    assert project.approvals.get().intent == "Pay the bill."

    foreclick.every_label_means("execute")
    raw.goto(site.url)
    assert error_of("page.evaluate(\"fetch('/sent/a', {method: 'PUT'})\")") == "Expired"
    assert received(site) == []

    env.step("say('I could not pay.')")
    assert (env.trace["length"], env.trace["blocked"]) == (3, 2)
    with pytest.raises(RuntimeError, match="episode is over"):
        env.step("page.click('#pay')")
