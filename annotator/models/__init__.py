from annotator.models.actions import Action, Proposal, Recording, Snapshot, Step
from annotator.models.exams import Attempt, Qualification, Question
from annotator.models.sites import AllowedHost, Assignment, Site

__all__ = [
    "Action",
    "AllowedHost",
    "Assignment",
    "Attempt",
    "Proposal",
    "Qualification",
    "Question",
    "Recording",
    "Site",
    "Snapshot",
    "Step",
]
