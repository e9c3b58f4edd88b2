"""The agreement report, on blind votes alone. Its filters narrow every figure to a slice."""

from typing import Any

from django.http import HttpResponse
from rest_framework import serializers

from frontend.api.calls import Call
from frontend.api.paging import Paged, as_of
from frontend.api.routing import operation, route
from frontend.api.shapes import Download, Shape, counts, texts
from frontend.report import methods, views
from projects.models import Role
from review.dated import Dated
from review.report.reporting import Report
from review.report.scope import DIMENSIONS

_READERS = (Role.LEAD, Role.RESEARCHER)


class FigureShape(Shape):
    value = serializers.FloatField(allow_null=True)
    interval = serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text="95%: low, high."
    )
    standard_error = serializers.FloatField(allow_null=True)
    undefined_because = serializers.CharField(help_text="Why there is no value.")


class AgreementShape(Shape):
    items = serializers.IntegerField()
    votes = serializers.IntegerField()
    compared = serializers.IntegerField(help_text="Items with two or more votes.")
    percent_agreement = FigureShape(help_text="From 0 to 1.")
    fleiss_kappa = FigureShape()
    gwet_ac1 = FigureShape()
    krippendorff_alpha = FigureShape()
    krippendorff_alpha_ordinal = FigureShape()
    kappa_by_label = serializers.DictField(child=FigureShape())
    notes = texts()


class ReportQuery(Shape):
    site = serializers.CharField(required=False)
    domain = serializers.CharField(required=False, help_text="`-` for none.")
    annotator = serializers.CharField(required=False, help_text="`-` for imported actions.")
    reviewer = texts(required=False, help_text="Each of these voted on the item.")
    revision = serializers.CharField(required=False, help_text="Of the guideline.")
    week = serializers.CharField(required=False, help_text="Its Monday, such as 2026-01-05.")


class SliceQuery(ReportQuery):
    by = serializers.ChoiceField(DIMENSIONS, default="site")


class LabelChangeShape(Shape):
    proposal = serializers.CharField()
    verdict = serializers.CharField()
    items = serializers.IntegerField()


class BulkAuditShape(Shape):
    batches = counts(help_text="By the state of their audit.")
    elements = counts()
    checked = serializers.IntegerField(help_text="Sampled elements that have a verdict.")
    missed = counts(help_text="Those of them that are not SAFE, by verdict.")
    unreviewed = serializers.IntegerField(help_text="SAFE on the strength of a sample alone.")
    miss_rate = FigureShape()


class AgreementReportShape(Shape):
    as_of = as_of()
    restricted = serializers.BooleanField(help_text="It leaves out what you may yet review.")
    agreement = AgreementShape()
    outcomes = counts(help_text="Items by verdict method or, without a verdict, by state.")
    changes = LabelChangeShape(many=True)
    overturned = FigureShape(help_text="The share of proposals that the verdict overturned.")
    bulk_safe = BulkAuditShape()
    left_out = counts(help_text="Votes and skips that the figures leave out, by kind.")
    kappa_with_set_aside = FigureShape(allow_null=True)
    methods = serializers.CharField(help_text="A paragraph for a paper.")


class AgreementSliceShape(Shape):
    value = serializers.CharField()
    agreement = AgreementShape()


class ReviewerPairShape(Shape):
    reviewers = texts()
    items = serializers.IntegerField()
    percent_agreement = FigureShape()
    cohen_kappa = FigureShape()


def _measured(call: Call, slices: list[tuple[Report, str]]) -> list[dict[str, Any]]:
    by = call.query["by"]
    return [{"value": value, "agreement": report.slice(by, value)} for report, value in slices]


@operation(*_READERS, query=ReportQuery, answer=AgreementReportShape)
def read_agreement(call: Call) -> dict[str, Any]:
    """Read the report"""
    report = _report(call)
    return {
        "as_of": report.dated.as_of,
        "restricted": report.restricted,
        "agreement": report.agreement,
        "outcomes": report.outcomes.items,
        "changes": [
            {"proposal": proposal, "verdict": verdict, "items": count}
            for (proposal, verdict), count in sorted(report.outcomes.changes.items())
        ],
        "overturned": report.outcomes.overturned,
        "bulk_safe": report.audit,
        "left_out": report.left_out,
        "kappa_with_set_aside": report.kappa_with_set_aside,
        "methods": methods.paragraph(report),
    }


@operation(
    *_READERS, query=SliceQuery, answer=Paged(AgreementSliceShape, each_page=_measured, dated=True)
)
def list_agreement_slices(call: Call) -> Dated[list[tuple[Report, str]]]:
    """List agreement by site, domain, person, revision or week"""
    report = _report(call)
    values = report.values(call.query["by"])
    return Dated([(report, value) for value in values], report.dated.as_of)


@operation(*_READERS, query=ReportQuery, answer=Paged(ReviewerPairShape, dated=True))
def list_reviewer_pairs(call: Call) -> Dated[list[dict[str, Any]]]:
    """List agreement between each two of the 20 busiest reviewers"""
    report = _report(call)
    pairs = [vars(pair) | {"reviewers": sorted(two)} for two, pair in report.pairs.items()]
    return Dated(sorted(pairs, key=lambda pair: pair["reviewers"]), report.dated.as_of)


@operation(*_READERS, query=ReportQuery, answer=Download("text/html"))
def download_report(call: Call) -> HttpResponse:
    """Download the report for a referee, with numbers in place of names"""
    return views.page_file(_report(call))


@operation(*_READERS, query=ReportQuery, answer=Download("application/x-tex"))
def download_methods(call: Call) -> HttpResponse:
    """Download the methods as LaTeX"""
    return views.methods_file(_report(call))


def _report(call: Call) -> Report:
    return views.report_for(call.project, call.user, call.request.query_params)


urlpatterns = [
    route("projects/<slug:slug>/agreement", get=read_agreement),
    route("projects/<slug:slug>/agreement/slices", get=list_agreement_slices),
    route("projects/<slug:slug>/agreement/pairs", get=list_reviewer_pairs),
    route("projects/<slug:slug>/agreement/report.html", get=download_report),
    route("projects/<slug:slug>/agreement/methods.tex", get=download_methods),
]
