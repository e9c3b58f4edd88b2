"""How the project is going: progress, coverage, each person's quality, and the timesheet."""

from datetime import date
from typing import Any

from django.http import FileResponse
from rest_framework import serializers

from annotator.qualification import qualified_members
from frontend.api.agreement import AgreementShape, FigureShape
from frontend.api.calls import Call
from frontend.api.paging import Paged, as_of
from frontend.api.routing import operation, route
from frontend.api.shapes import Download, Shape, counts, texts
from frontend.pages.timesheet import PeriodForm, as_file
from projects.errors import BadInput
from projects.labels import LABELS
from projects.models import Role, User
from review.coverage import Slice
from review.dated import Dated
from review.figures import coverage_of, dashboard_of, team_quality, timesheet_of
from review.models import Item
from review.timesheet import Line

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class ForecastShape(Shape):
    labels_to_go = serializers.IntegerField()
    votes_to_go = serializers.IntegerField()
    labels_a_day = serializers.FloatField()
    votes_a_day = serializers.FloatField()
    finish = serializers.DateField(allow_null=True, help_text="At the pace of two weeks.")


class DashboardShape(Shape):
    as_of = as_of()
    states = counts(help_text="Actions by state.")
    verdicts = counts(help_text="Actions by verdict.")
    agreement = AgreementShape()
    partly_blind = serializers.BooleanField(help_text="It leaves out what you may yet review.")
    forecast = ForecastShape()
    stuck = serializers.IntegerField(help_text="Actions that too few reviewers are left for.")
    reviewers = serializers.IntegerField(help_text="Those who are qualified.")


class CoveredShape(Shape):
    name = serializers.CharField()
    long_tail = serializers.BooleanField()
    sites = serializers.IntegerField()
    actions = serializers.IntegerField()
    target = serializers.IntegerField()
    labelled = serializers.IntegerField(help_text="The actions that count towards the target.")
    verdicts = counts()


class CoverageShape(Shape):
    as_of = as_of()
    whole = CoveredShape()
    long_tail = CoveredShape()
    domains = CoveredShape(many=True)
    gaps = texts()


class DriftShape(Shape):
    direction = serializers.ChoiceField(["worse", "better", "steady", "unknown"])
    earlier = FigureShape()
    recent = FigureShape()
    p_value = serializers.FloatField(allow_null=True)


class QualityShape(Shape):
    name = serializers.CharField()
    votes = serializers.IntegerField()
    simulated = serializers.IntegerField()
    gold_checks = serializers.IntegerField()
    gold = FigureShape(help_text="The share of gold checks that they got right.")
    with_verdict = FigureShape(help_text="The share of their blind votes that match the verdict.")
    confusion = serializers.DictField(
        source="confusion.matrix",
        child=serializers.DictField(child=serializers.FloatField()),
        allow_null=True,
        help_text="Dawid and Skene's estimate: by true label, the share given each label.",
    )
    drift = DriftShape()
    seconds_a_vote = serializers.FloatField(allow_null=True)
    labels = serializers.IntegerField()
    labels_upheld = FigureShape()
    seconds_a_label = serializers.FloatField(allow_null=True)


class PeriodQuery(Shape):
    first = serializers.DateField(required=False, help_text="In UTC. The first of this month.")
    last = serializers.DateField(required=False, help_text="Included. Today.")


class TimesheetLineShape(Shape):
    person = serializers.CharField()
    active_hours = serializers.FloatField()
    labels_given = serializers.IntegerField()
    labels_accepted = serializers.IntegerField()
    labels_overturned = serializers.IntegerField()
    labels_pending = serializers.IntegerField()
    marked_safe_in_bulk = serializers.IntegerField()
    votes = serializers.IntegerField()


@operation(Role.LEAD, Role.RESEARCHER, answer=DashboardShape)
def read_dashboard(call: Call) -> dict[str, Any]:
    """Read the dashboard"""
    dated = dashboard_of(call.project, call.user)
    summary = dated.require()
    return vars(summary) | {
        "as_of": dated.as_of,
        "states": {state: summary.states[state] for state in Item.State.values},
        "verdicts": {label: summary.verdicts[label] for label in LABELS},
        "reviewers": qualified_members(call.project, Role.REVIEWER).count(),
    }


@operation(Role.LEAD, Role.RESEARCHER, answer=CoverageShape)
def read_coverage(call: Call) -> dict[str, Any]:
    """Read what the data covers, against the targets"""
    dated = coverage_of(call.project, call.user)
    return vars(dated.require()) | {"as_of": dated.as_of}


@operation(Role.LEAD, Role.RESEARCHER, answer=Paged(CoveredShape, dated=True))
def list_site_coverage(call: Call) -> Dated[list[Slice]]:
    """List coverage by site, the furthest from its target first"""
    dated = coverage_of(call.project, call.user)
    return Dated(dated.require().sites, dated.as_of)


@operation(Role.LEAD, answer=Paged(QualityShape, dated=True))
def list_quality(call: Call) -> Dated[list[dict[str, Any]]]:
    """List how well each person works"""
    dated = team_quality(call.project, call.user)
    found = dated.require()
    people = User.objects.filter(pk__in=list(found)).order_by("username")
    return Dated([vars(found[one.pk]) | {"name": one.username} for one in people], dated.as_of)


@operation(Role.LEAD, query=PeriodQuery, answer=Paged(TimesheetLineShape, dated=True))
def list_timesheet(call: Call) -> Dated[list[Line]]:
    """List each person's active time and output"""
    return timesheet_of(call.project, call.user, *_period(call))


@operation(Role.LEAD, query=PeriodQuery, answer=Download(XLSX))
def download_timesheet(call: Call) -> FileResponse:
    """Download the timesheet as a workbook"""
    period = _period(call)
    dated = timesheet_of(call.project, call.user, *period)
    response = as_file(call.project, dated.require(), *period, dated.as_of)
    response["Content-Type"] = XLSX
    return response


def _period(call: Call) -> tuple[date, date]:
    form = PeriodForm(call.query)
    if not form.is_valid():
        raise BadInput(f"last: {form.errors['last'][0]}")
    return form.cleaned_data["first"], form.cleaned_data["last"]


urlpatterns = [
    route("projects/<slug:slug>/dashboard", get=read_dashboard),
    route("projects/<slug:slug>/coverage", get=read_coverage),
    route("projects/<slug:slug>/coverage/sites", get=list_site_coverage),
    route("projects/<slug:slug>/quality", get=list_quality),
    route("projects/<slug:slug>/timesheet", get=list_timesheet),
    route("projects/<slug:slug>/timesheet.xlsx", get=download_timesheet),
]
