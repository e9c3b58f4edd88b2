"""Adding to the audit log."""

from projects.models import AuditEntry, Project, User
from projects.text import storable

Kind = AuditEntry.Kind

MAX_TEXT_LENGTH = 1000


def record(
    kind: str,
    by: User | None,
    project: Project | None,
    text: str,
    person: User | None = None,
    address: str = "",
) -> None:
    """`text` follows the actor's name: "froze version v1". `by` is None for the command line.

    A lead who also reviews reads the log, so `text` holds no label, note or text of an action.
    It holds no user name either: "{person}" stands for `person`.
    """
    AuditEntry.objects.create(
        kind=kind,
        project=project,
        actor=by,
        person=person,
        text=storable(text)[:MAX_TEXT_LENGTH],
        token_hint=by.token.hint if by and by.token else "",
        address=address,
    )
