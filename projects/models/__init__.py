from projects.models.jobs import Job, Worker
from projects.models.people import Token, User
from projects.models.teams import (
    LABEL_CHOICES,
    Guideline,
    Invitation,
    Membership,
    Project,
    Role,
    in_two_weeks,
    new_invitation_key,
)

__all__ = [
    "LABEL_CHOICES",
    "Guideline",
    "Invitation",
    "Job",
    "Membership",
    "Project",
    "Role",
    "Token",
    "User",
    "Worker",
    "in_two_weeks",
    "new_invitation_key",
]
