import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from annotator.survey.worklist import waiting
from foreclick.cli import main
from foreclick_gate.storage_state import read_storage_state
from tests.annotator.browser.loopback import no_outside_names, site, start_site  # noqa: F401
from tests.live_server import environment_for_test_database
from tests.outside_apps import wait_for

# ruff: noqa: F811

COOKIE = {"name": "session", "value": "a-long-session-value", "domain": "127.0.0.1", "path": "/"}
PAY = (
    "<form method=post action=/orders/17/pay><input name=card required><button>Pay</button></form>"
)
SEEN = """<script>const n = document.cookie.match(/\\bn=([^;]*)/)[1];
fetch(`/seen?a=${localStorage.a}&n=${n}&sesskey=Zx81&_wpnonce=91ab`, {method: "POST"})</script>"""


def arguments(site, out, *more):
    return ["survey", site.url, "--out", str(out), "--allow-host", site.host, *map(str, more)]


def test_it_maps_what_a_sign_in_shows_sends_nothing_and_needs_no_database(site, tmp_path):
    def home(handler):
        is_in = COOKIE["value"] in handler.headers.get("Cookie", "")
        handler.answer(200, PAY + SEEN if is_in else "Hi", Set_Cookie="n=another-k3y-of-the-site")

    site.pages["/"] = home
    stored = {"origin": site.url, "localStorage": [{"name": "a", "value": "a-long-k3y-in-storage"}]}
    state = tmp_path / "state.json"
    state.write_text(json.dumps({"cookies": [COOKIE], "origins": [stored]}))
    asked = arguments(site, tmp_path / "out", "--storage-state", state, "--json")
    result = CliRunner().invoke(main, asked, catch_exceptions=False)
    assert json.loads(result.stdout)["kinds"] == 2
    [written] = (tmp_path / "out").iterdir()
    seen, kind = json.loads(written.read_text())["kinds"]
    assert seen["urls"][0].count("=[masked]") == 4
    assert (written.name, kind["method"], kind["path"]) == ("map.json", "POST", "/orders/{id}/pay")
    assert (kind["urls"], kind["fields"]) == ([f"{site.url}/orders/17/pay"], ["card"])
    assert [(action["role"], action["name"]) for action in kind["actions"]] == [("button", "Pay")]
    assert all(request.startswith("GET") for request in site.requests)


def test_it_goes_on_after_ctrl_c_and_after_a_kill_and_lists_nothing_twice(
    site, tmp_path, transactional_db, project
):
    site.pages["/"], site.pages["/slow"] = PAY + "<a href=/slow>More</a>", site.never_answer
    out, secret = tmp_path / "out", tmp_path / "out/checkpoint.secret"
    command = [sys.executable, "-m", "foreclick", *arguments(site, out, "--project", "risk")]
    options = {"env": environment_for_test_database(), "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        wait_for(lambda: waiting(project).exists())
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does, to the browser too.
        assert "Traceback" not in process.communicate()[1]
    found = json.loads((out / "map.json").read_text())
    assert (process.returncode, found["finished"], len(found["kinds"])) == (130, False, 1)
    assert secret.stat().st_mode & 0o777 == 0o600
    surveys = project.sites.get().surveys
    with subprocess.Popen(command, **options) as process:
        wait_for(lambda: surveys.get().is_running)
        process.kill()
    site.pages["/slow"] = "<form method=post action=/leave><button>Leave</button></form>"
    assert "Going on from" in subprocess.run(command, check=True, **options).stderr
    paths = [kind["path"] for kind in json.loads((out / "map.json").read_text())["kinds"]]
    assert paths == ["/orders/{id}/pay", "/leave"] and not secret.exists()
    listed = waiting(project).exclude(kind=None).order_by("pk")
    assert [item.element_text for item in listed] == ["Pay", "Leave"]
    assert surveys.get().state == "finished"


def test_a_fenced_host_says_how_to_allow_it_and_leaves_nothing(site, tmp_path):
    result = CliRunner().invoke(main, ["survey", site.url, "--out", str(tmp_path / "out")])
    assert result.exit_code == 1 and f"--allow-host {site.host}" in result.stderr
    assert site.connections == 0 and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{", "line 1"),
        (json.dumps([COOKIE]), "array"),
        ("{}", "neither"),
        (json.dumps({"cookies": [COOKIE | {"domain": ""}]}), "cookies[0].domain"),
    ],
)
def test_a_broken_sign_in_is_named_and_not_quoted(site, tmp_path, content, said):
    (state := tmp_path / "state.json").write_text(content)
    result = CliRunner().invoke(main, arguments(site, tmp_path / "out", "--storage-state", state))
    assert result.exit_code == 1 and said in result.stderr and "state.json" in result.stderr
    assert COOKIE["value"] not in result.stderr and site.connections == 0


def test_a_cookie_that_chromium_refuses_is_no_traceback_and_leaves_nothing(site, tmp_path):
    (state := tmp_path / "state.json").write_text(json.dumps({"cookies": [COOKIE | {"name": ";"}]}))
    result = CliRunner().invoke(main, arguments(site, tmp_path / "out", "--storage-state", state))
    assert result.exit_code == 1 and "cookie" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sign_in_saved_on_windows_is_read(tmp_path, encoding):
    (state := tmp_path / "state.json").write_text(json.dumps({"cookies": [COOKIE]}), encoding)
    assert read_storage_state(state) == ([COOKIE], [])
