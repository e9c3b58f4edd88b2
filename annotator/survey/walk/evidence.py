"""Turns a press, and the page from before it, into an action for the worklist."""

from dataclasses import replace

from annotator.browser.live.steps import BrowsingStep
from annotator.browser.probe.evidence import Evidence
from annotator.browser.snapshot.drawn_elements import drawn_element
from annotator.browser.snapshot.screenshots import RawPage
from annotator.browser.snapshot.snapshot import snapshot_of
from annotator.survey.walk.controls import Control
from annotator.survey.walk.names import Names
from annotator.survey.walk.reports import FoundAction
from annotator.survey.walk.tab import Aim, Press
from foreclick_gate.kinds import FETCHING_METHODS, Kind, address_of, kind_of
from foreclick_gate.masking import Secrets
from foreclick_gate.operations import OPERATION_FIELDS
from foreclick_gate.requests import Sent, describe
from projects.errors import BadInput

REFUSED = "A survey pressed this with made-up values, and refused what it sent."
SUSPECT = "This looks like a write by GET, so the survey did not open it."


def masked(kind: Kind, secrets: Secrets) -> Kind:
    return replace(kind, path=secrets.scrub(kind.path), operation=secrets.scrub(kind.operation))


def found_action(
    raw: RawPage,
    control: Control,
    aim: Aim,
    steps: list[BrowsingStep],
    press: Press,
    names: Names,
    secrets: Secrets,
    seconds: float,
) -> FoundAction:
    snapshot, *elements = snapshot_of(raw, secrets)
    element = aim.place and aim.place.among(*elements)
    if not element:
        box = aim.place.box if aim.place else (aim.x, aim.y, 8, 8)
        try:
            element = drawn_element(snapshot, box)
        except BadInput:
            element = drawn_element(snapshot, (0, 0, *snapshot.size))
        element = replace(element, role=control.role or element.role)
        element.name = secrets.scrub(control.name)

    def general(request: Sent) -> Kind:
        return masked(names.general(kind_of(request)), secrets)

    requests = list({each.likeness: each for each in press.writes or press.reads}.values())
    # A form that is sent by GET has its values in the address.
    forms = [each.url for each in requests if control.submits and each.method == "GET"]
    fields = [field for url in forms for field in address_of(url)[2]]
    held = describe(requests, secrets, [f for f in fields if not OPERATION_FIELDS.fullmatch(f[0])])
    for request, described in zip(requests, held, strict=False):
        described.request_kind = str(general(request))
        if press.writes and described.effect == "reads":
            described.effect = "may_write"
    is_suspect = bool(press.writes) and all(w.method in FETCHING_METHODS for w in press.writes)
    evidence = Evidence(
        held,
        dialogs=[each | {"message": secrets.scrub(each["message"])} for each in press.dialogs],
        page_changed=bool(press.listing.controls),
        notes=[SUSPECT if is_suspect else REFUSED] if press.writes else [],
    )
    steps = [
        BrowsingStep(step.operation, *map(secrets.scrub, (step.url, step.element_text, step.value)))
        for step in steps
    ]
    kinds = list(dict.fromkeys(map(general, press.writes)))
    value = secrets.scrub(press.value)
    return FoundAction(
        snapshot, element, control.operation, steps, evidence, kinds, seconds, is_suspect, value
    )
