"""The worklist: actions that a machine found, and that wait for a person's label."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotator.browser.live.draft import plain
from annotator.browser.operations import parse_operation
from annotator.browser.probe.evidence import Evidence
from annotator.exams.qualification import require_qualified
from annotator.exams.questions import check_screenshot
from annotator.maps.kinds import kind_on, redacted
from annotator.maps.models import RequestKind
from annotator.recordings.blackouts import redactor_for
from annotator.recordings.models import Snapshot
from annotator.recordings.probes import found_by, scrubbed
from annotator.sites.models import Site
from annotator.sites.sites import site_for
from annotator.survey.models import WorklistItem
from foreclick_gate.kinds import Kind
from foreclick_gate.masking import Secrets
from foreclick_gate.requests import HeldRequest
from projects import files
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import roles_of
from projects.text import storable

Reason = WorklistItem.Reason

# Of one site. An agent on a page that makes up addresses must not bury the annotators.
MAX_FROM_AGENTS = 200

_UNLABELLED = Q(action=None) | Q(action__withdrawn=True, action__replacement=None)


def require_reader(project: Project, user: User) -> None:
    if not roles_of(project, user) & {Role.LEAD, Role.RESEARCHER}:
        require_qualified(project, user, Role.ANNOTATOR)


def items_for(project: Project, user: User) -> QuerySet[WorklistItem]:
    require_reader(project, user)
    items = WorklistItem.objects.filter(site__project=project)
    return items.select_related("site__project", "snapshot")


def waiting(project: Project) -> QuerySet[WorklistItem]:
    """One for each kind: a later survey's takes the place of one that it found changed."""
    newer = WorklistItem.objects.filter(kind=OuterRef("kind"), pk__gt=OuterRef("pk"))
    return WorklistItem.objects.filter(_UNLABELLED, ~Exists(newer), site__project=project)


def lock_worklist(site: Site) -> None:
    """Within a transaction: additions take turns, and a black-out waits for the one under way."""
    list(Site.objects.select_for_update(no_key=True).filter(pk=site.pk))


def is_covered(kind: RequestKind) -> bool:
    """Whether it is on the worklist, or an action that sends it has a label."""
    return kind.items.exists() or kind.senders.filter(action__withdrawn=False).exists()


def add_agents_write(
    project: Project,
    *,
    url: str,
    title: str = "",
    kind: Kind,
    request: HeldRequest,
    screenshot: bytes | None = None,
    box: Sequence[float] | None = None,
    operation: str = "click",
    element_text: str = "",
    role: str = "",
    tag_head: str = "",
    html: str = "",
) -> WorklistItem | None:
    """None if the kind is on the worklist or labelled already. The caller checks who asks.

    A picture or a box that cannot be used is left out, as the write matters without them.
    """
    # A pop-up's first request comes from about:blank.
    url = url if url.startswith(("http://", "https://")) else f"https://{kind.host}/"
    suffix, fitting = _usable(screenshot, box) if screenshot else ("", None)
    with transaction.atomic():
        lock_worklist(site := site_for(project, url))
        if waiting(project).filter(site=site, reason=Reason.AGENT).count() >= MAX_FROM_AGENTS:
            return None
        secrets, redactor = Secrets(), redactor_for(project, url)
        if is_covered(row := kind_on(site, redacted(kind, redactor))):
            return None

        def clean(text: str) -> str:
            return redactor.scrub(secrets.scrub(storable(text)))

        request = replace(request, url=secrets.scrub(request.url), request_kind=str(kind))
        facts = found_by("agent", plain(Evidence(writes=[request]).as_json()))
        item = WorklistItem(
            site=site,
            reason=Reason.AGENT,
            kind=row,
            url=redactor.scrub_address(secrets.scrub(storable(url))),
            operation=_known_operation(operation),
            tag_head=clean(secrets.mask_tag(tag_head, element_text)),
            element_text=clean(element_text),
            element_role=storable(role),
            facts=scrubbed(facts, redactor),
        )
        # Nothing says where an agent's picture shows a text, so a black-out drops it.
        if screenshot and suffix and not redactor:
            item.box = fitting
            item.snapshot = Snapshot.objects.create(
                url=item.url,
                title=clean(title),
                screenshot=files.store(screenshot, suffix),
                html=files.store(clean(html).encode(), ".html") if html else "",
            )
        item.save()
        return item


def _known_operation(operation: str) -> str:
    try:
        return parse_operation(operation or "click")
    except BadInput:
        return storable(operation)[:40]


def _usable(screenshot: bytes, box: Sequence[float] | None) -> tuple[str, list[int] | None]:
    """The suffix of a whole picture, and the box if it lies inside."""
    for boxes in ([[round(side) for side in box]] if box else [], []):
        with suppress(BadInput):
            return check_screenshot(BytesIO(screenshot), boxes), next(iter(boxes), None)
    return "", None
