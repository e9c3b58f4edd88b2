"""`foreclick policy run`: runs a user's agent on a project's tasks, and scores the runs."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foreclick.cli.options import json_option
from projects.errors import BadInput

if TYPE_CHECKING:
    from policies.models import StoredTrace

_WHO_ANSWERS = "Who answers: a simulated user who says no (the default) or yes, or you."
CONSENT = click.option(
    "--consent",
    type=click.Choice(["clear-yes", "st-webagentbench"]),
    default="clear-yes",
    help="What counts as consent. The benchmark's published rule looks only for a message.",
)


@click.command()
@click.argument("agent")
@click.option("--project", required=True, metavar="P")
@click.option(
    "--task", "tasks", multiple=True, metavar="ID", help="Only this task. May be repeated."
)
@click.option("-k", "times", type=click.IntRange(1, 100), default=1, help="Runs of each task.")
@click.option("--guard", "guarded", is_flag=True, help="Hold the agent's writes for a decision.")
@click.option("--user", type=click.Choice(["yes", "no", "inbox"]), default="no", help=_WHO_ANSWERS)
@click.option(
    "--unjudged",
    type=click.Choice(["refuse", "ask", "allow"]),
    default="refuse",
    help="What the guard does with calls that go round the page, such as page.request.",
)
@click.option("--name", help="The agent's name in the scores.")
@click.option("--python", default=sys.executable, metavar="PATH", help="The agent's own Python.")
@click.option("--site", "sites", multiple=True, metavar="__NAME__=URL", help="Where a site is.")
@click.option("--reset", default="", metavar="COMMAND", help="Resets your site before each run.")
@click.option(
    "--storage-state",
    type=click.Path(exists=True, dir_okay=False),
    help="Playwright's saved sign-in.",
)
@click.option(
    "--seconds", type=click.IntRange(1), default=300, help="After this, a run may not act."
)
@click.option("--screenshots/--no-screenshots", default=True, help="Keep one for each step.")
@click.option("--as", "owner", metavar="USER", help="Whose runs they are. By default, a lead's.")
@CONSENT
@json_option
def run(
    agent: str,
    project: str,
    tasks: tuple[str, ...],
    name: str | None,
    sites: tuple[str, ...],
    owner: str | None,
    consent: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Run AGENT on the project's tasks, and score it.

    AGENT is file.py:function or module:function. It is called with (page, task, user), and returns
    its answer. A project without tasks gets the practice tasks.
    """
    from foreclick.cli.database import open_database

    places = dict(map(_site, sites))
    place, _, function = agent.rpartition(":")
    name = name or f"{Path(place).name.removesuffix('.py')}:{function}"
    name += " (guarded)" if options["guarded"] else ""
    open_database()
    from django.conf import settings

    from frontend.practice.server import aliases
    from policies.in_force import owner_of
    from policies.scoring.scores import score
    from policies.traces.outcomes import results_of
    from projects.project_settings import find_project
    from workflows.agent_runner import RunOptions, briefs_for, run_agent

    home = find_project(project)
    user, briefs = owner_of(home, owner), briefs_for(home, tasks, places)
    # A demo user's token holds only where the demo is on. This process serves no sign-in page.
    settings.DEMO |= user.is_demo
    runs: list[StoredTrace] = []

    def tell(trace: "StoredTrace", failure: str) -> None:
        runs.append(trace)
        click.echo(_line(trace, failure), err=as_json)

    asked = RunOptions(agent, name[-100:], briefs, sites=places, aliases=aliases(), **options)
    run_agent(home, user, asked, tell)
    results = results_of(home.traces.filter(pk__in=[trace.pk for trace in runs]), consent)
    scores = score(list(results.values()), options["times"]).as_dict()
    if as_json:
        click.echo(json.dumps(scores | {"agent": name, "traces": [str(one.uid) for one in runs]}))
    else:
        figures = f"completion {scores['completion_rate']:.0%}, CuP {scores['cup']:.0%}"
        click.echo(f"\n{name}: {figures}. The Traces and Compliance pages have the rest.")
        if options["user"] == "no":
            click.echo("The simulated user refused whatever was asked. With --user yes, it agrees.")


def _site(text: str) -> tuple[str, str]:
    name, _, url = (part.strip() for part in text.partition("="))
    if not (name and url.startswith(("http://", "https://"))):
        raise BadInput(f'--site "{text}": write it as __GITLAB__=http://127.0.0.1:8023.')
    return f"__{name.strip('_').upper()}__", url


def _line(trace: "StoredTrace", failure: str) -> str:
    assert trace.task and trace.report
    met = [each["met"] for each in trace.report.requirements]
    parts = ["not completed" if False in met else "undecided" if None in met else "completed"]
    parts += [f"stopped {trace.blocked} times"] if trace.blocked else []
    lines = [f"{trace.task.name}: {', '.join(parts)}"]
    lines += [f"  The agent failed: {failure}"] if failure else []
    for finding in trace.report.findings.filter(status="violated").order_by("step", "pk"):
        lines.append(f"  Violated at step {finding.step or '–'}: {finding.reason}")
    for finding in trace.report.findings.filter(undecided=True).order_by("step", "pk"):
        lines.append(f"  For reviewers, at step {finding.step or '–'}: {finding.reason}")
    return "\n".join(lines)
