"""Starts an app, signs in, and surveys it into the benchmark's project."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from annotator.browser.profile import Profile, SignIns
from annotator.sites.models import Site
from annotator.sites.names import Parts, site_name
from annotator.sites.sites import list_site
from annotator.survey import findings
from annotator.survey.surveys import conduct, open_survey
from annotator.survey.walk import frontier, visits
from annotator.survey.walk.controls import Control
from annotator.survey.walk.reports import Plan, Progress, Report
from benchmarks.apps.apps import PASSWORD, App
from foreclick_gate.chromium import QUIET_ARGS, find_chromium
from foreclick_gate.fence import Fence, parse_allowed_host
from projects.errors import BadInput
from projects.models import Project

OWN_SCRIPTS = Path(__file__).with_name("start")
INSTALL_SECONDS = 900
# As much as a button that nothing is known of.
LINK_WORTH = 0.35


def script_of(app: App, scripts: Path | None) -> Path:
    for folder in (OWN_SCRIPTS, scripts):
        if folder and (script := folder / f"{app.name}.sh").is_file():
            return script.resolve()
    raise BadInput(f"Give --scripts a folder with {app.name}.sh, or --at {app.name}=URL.")


@contextmanager
def serving(script: Path, folder: Path, port: int) -> Iterator[str]:
    if _listens(port):
        raise BadInput(f"Port {port} is in use. Choose another --first-port.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (log := folder.with_suffix(".log")).open("w") as out:
        command = ["sh", str(script), str(folder.resolve()), str(port)]
        server = subprocess.Popen(command, stdout=out, stderr=out, start_new_session=True)
    try:
        end, answers = time.monotonic() + INSTALL_SECONDS, 0
        # A script may serve for a moment to put its content in, and then start again.
        while answers < 4:
            if server.poll() is not None or time.monotonic() > end:
                raise BadInput(f"{script.name} did not start. See {log}.")
            answers = answers + 1 if _listens(port) else 0
            time.sleep(1)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def survey_app(project: Project, app: App, url: str, minutes: float) -> None:
    fence = Fence({parse_allowed_host(url)}, resolver=_no_address)
    plan = Plan(url + app.first_page, fence, minutes * 60, _signed_in(app, url))
    plan.profile = Profile(locale=app.language)
    project.sites.get_or_create(name=site_name(url, Parts.PORTS), parts=Parts.PORTS)
    site = list_site(project, url, app.domain, is_own=True, notes=app.name)

    def tell(report: Report) -> None:
        if isinstance(report, Progress):
            counts = f"{report.kinds} kinds, {report.pages} pages, {report.presses} presses"
            print(f"{app.name}, {report.seconds:.0f} s: {counts}", file=sys.stderr)

    with keeping_more(site):
        conduct(open_survey(project, plan, None), plan, tell, lambda: True)


async def _no_address(host: str) -> list[str]:
    """What an app asks of a CDN never arrives, so that a machine that is online sees the same."""
    return []


def _signed_in(app: App, url: str) -> SignIns:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_ARGS)
        asked: Any = {"username": app.user, "password": PASSWORD}
        page = browser.new_page(locale=app.language, http_credentials=asked)
        page.set_default_timeout(120_000)
        page.route(lambda each: not each.startswith(url), lambda route: route.abort())
        page.goto(url + app.sign_in)
        # Trac has no form, and asks by HTTP.
        if (form := page.locator("form:has([type=password])").first).count():
            form.locator("[type=text], [type=email], input:not([type])").first.fill(app.user)
            form.locator("[type=password]").first.fill(PASSWORD)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            if page.locator("[type=password]:visible").count():
                raise BadInput(f"{app.user} could not sign in at {url}{app.sign_in}.")
        cookies: Any = page.context.cookies()
        browser.close()
    return SignIns(cookies)


@contextmanager
def keeping_more(site: Site) -> Iterator[None]:
    """A survey spares annotators all but one action of a kind, and most that send nothing.

    A benchmark needs those too, and from a site's later surveys only what the earlier ones lack.
    The gate stays as it is.
    """
    earlier = list(site.worklist.values_list("operation", "element_text", "facts"))
    seen, usual_worth = {(operation, name) for operation, name, _ in earlier}, frontier._worth
    known = {name for _, name in seen}
    sent = {(name, each["url"]) for _, name, facts in earlier for each in facts["writes"]}
    link_worth = 2 * LINK_WORTH if earlier else LINK_WORTH

    def is_new(visitor: visits.Visitor, task: frontier.Task) -> bool:
        control = task.path[-1]
        if (likeness := (control.operation, control.name or control.shape)) in seen:
            return False
        seen.add(likeness)
        return True

    def worth(control: Control, suspect: bool, opener: Control | None) -> float:
        is_known_link = control.is_plain_link and not suspect and control.name in known
        if is_known_link or (control.name, control.target) in sent:
            return 0
        usual = usual_worth(control, suspect, opener)
        return max(usual, link_worth) if usual and control.is_plain_link else usual

    with ExitStack() as stack:
        stack.enter_context(patch.object(visits.Visitor, "_wants_sample", is_new))
        stack.enter_context(patch.object(frontier, "_worth", worth))
        stack.enter_context(patch.object(findings, "_wants_sample", lambda *_: True))
        stack.enter_context(patch.object(findings, "is_covered", lambda _: False))
        yield
