"""The timesheet, as a page and as a sheet for payroll."""

from dataclasses import astuple, fields
from datetime import date, datetime
from io import BytesIO
from typing import Any

from django import forms
from django.http import FileResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from frontend.access import Request, project_page
from frontend.dated import awaits_reports
from projects.models import Project, Role
from review.figures import timesheet_of
from review.timesheet import Line


class PeriodForm(forms.Form):
    first = forms.DateField(label="From", widget=forms.DateInput(attrs={"type": "date"}))
    last = forms.DateField(label="To", widget=forms.DateInput(attrs={"type": "date"}))

    def __init__(self, asked: dict[str, Any]) -> None:
        today = timezone.localdate()
        this_month = {"first": today.replace(day=1).isoformat(), "last": today.isoformat()}
        super().__init__(this_month | asked)

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and first > last:
            self.add_error("last", "The period ends before it starts.")


@project_page(Role.LEAD)
@awaits_reports
def sheet(request: Request, project: Project) -> HttpResponseBase:
    form = PeriodForm(request.GET.dict())
    if not form.is_valid():
        return render(request, "manage/timesheet.html", {"form": form})
    first, last = form.cleaned_data["first"], form.cleaned_data["last"]
    dated = timesheet_of(project, request.user, first, last)
    lines = dated.require()
    if "download" in request.GET:
        return as_file(project, lines, first, last, dated.as_of)
    return render(request, "manage/timesheet.html", {"form": form, "lines": lines, "dated": dated})


def as_file(
    project: Project, lines: list[Line], first: date, last: date, as_of: datetime | None = None
) -> FileResponse:
    # Payroll must not take a sheet that was worked out earlier for one of this moment.
    until = f"-as-of-{as_of:%Y-%m-%d-%H%M}" if as_of else ""
    name = f"{project.slug}-timesheet-{first}-to-{last}{until}.xlsx"
    return FileResponse(_workbook(lines), as_attachment=True, filename=name)


def _workbook(lines: list[Line]) -> BytesIO:
    from openpyxl import Workbook  # Slow to import, and rarely needed.

    book = Workbook()
    table = book.worksheets[0]
    table.append([field.name.replace("_", " ").capitalize() for field in fields(Line)])
    for line in lines:
        table.append(astuple(line))
    for heading in table[1]:
        table.column_dimensions[heading.coordinate[0]].width = 20
    book.save(stream := BytesIO())
    stream.seek(0)
    return stream
