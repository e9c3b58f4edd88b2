"""Verifies request kinds by simulated votes. Standard input has approvals, each with a `label`."""

import json
import sys

from foreclick.cli.database import open_database


def main(slug: str) -> None:
    from annotator.exams.qualification import waive_exam
    from annotator.maps.kinds import kind_on
    from annotator.recordings.models import Action
    from annotator.sites.sites import site_for
    from foreclick_gate.kinds import Kind
    from projects.models import Project, User
    from projects.roles import grant_roles
    from review.queue import seats
    from review.queue.items import open_for_review
    from review.queue.votes import cast_vote

    project = Project.objects.get(slug=slug)
    reviewers = [User.objects.create_user(f"simulated-{number}") for number in (1, 2, 3)]
    for reviewer in reviewers:
        grant_roles(project, reviewer, ["reviewer"])
        waive_exam(project, reviewer, by=None, reason="Simulated.")
    for each in json.load(sys.stdin):
        action = Action.objects.create(
            project=project,
            site=site_for(project, each["url"]),
            origin=Action.Origin.AGENT,
            url=each["url"],
            operation="click",
            element_text=each["element_text"],
        )
        action.sends.create(kind=kind_on(action.site, Kind(**each["request"]["kind"])))
        [item] = open_for_review(project, [action])
        for reviewer in reviewers:
            cast_vote(seats.show(item.pk, reviewer), each["label"], "Simulated.", simulated=True)


if __name__ == "__main__":
    open_database()
    main(sys.argv[1])
