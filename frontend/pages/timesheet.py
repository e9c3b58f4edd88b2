"""The timesheet, as a page and as a sheet for payroll."""

from dataclasses import astuple, fields
from datetime import date
from io import BytesIO
from typing import Any

from django import forms
from django.http import FileResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from frontend.access import Request, project_page
from projects.models import Project, Role
from review.timesheet import Line, timesheet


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
def sheet(request: Request, project: Project) -> HttpResponseBase:
    form = PeriodForm(request.GET.dict())
    lines = timesheet(project, **form.cleaned_data) if form.is_valid() else []
    if form.is_valid() and "download" in request.GET:
        return as_file(project, lines, **form.cleaned_data)
    return render(request, "manage/timesheet.html", {"form": form, "lines": lines})


def as_file(project: Project, lines: list[Line], first: date, last: date) -> FileResponse:
    name = f"{project.slug}-timesheet-{first}-to-{last}.xlsx"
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
