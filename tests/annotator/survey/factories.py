"""What a walk would tell, without a browser."""

from hashlib import sha256
from io import BytesIO

from PIL import Image

from annotator.browser.live.steps import BrowsingStep
from annotator.browser.probe.evidence import Evidence
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.sites.sites import site_for
from annotator.survey.findings import keep_finding
from annotator.survey.walk.reports import FoundAction, QuietWrite
from foreclick_gate.kinds import Kind
from foreclick_gate.requests import HeldRequest

SHOP = "https://shop.example"


def found(name, *paths, page="/cart", fields=(), says="Your cart", beside=(), suspect=False):
    method, seed = "GET" if suspect else "POST", sha256(f"{name}{page}{says}".encode())
    Image.new("RGB", (200, 100), tuple(seed.digest()[:3])).save(picture := BytesIO(), "PNG")
    element = Element(seed.hexdigest()[:16], "button", name, "button", [10, 50, 80, 20])
    tree = "\n".join([f'text "{says}"', *(f'button "{each}"' for each in (name, *beside))])
    html, texts = f"<p>{says}</p><button>{name}</button>", [(says, [10, 10, 150, 20])]
    snapshot = PageSnapshot(
        SHOP + page, says, picture.getvalue(), (200, 100), (0, 0), html, tree, [element], [], texts
    )
    named = [{"name": field, "value": ""} for field in fields]
    kinds = [Kind("shop.example", method, path) for path in paths]
    writes = [HeldRequest(method, SHOP + k.path, "fetch", named, 1, str(k)) for k in kinds]
    steps = [BrowsingStep("open", SHOP + "/"), BrowsingStep("click", SHOP + "/", says)]
    evidence = Evidence(writes, after=snapshot)
    return FoundAction(snapshot, element, "click", steps, evidence, kinds, 2.0, suspect)


def quiet(path):
    return QuietWrite(Kind("shop.example", "POST", path), SHOP + "/", SHOP + path, [], 1.0)


def surveyed(project, *reports, **outcome):
    """A survey that was told these, and then ended as `outcome` says."""
    survey = site_for(project, SHOP).surveys.create(url=SHOP + "/", seconds_allowed=60)
    for report in reports:
        keep_finding(survey, report)
    vars(survey).update({"state": "finished", "pages": 5, "seconds": 9.0} | outcome)
    survey.save()
    return survey
