"""What a person says about files before they are imported."""

from typing import Any

from django import forms

from annotator.sites.names import MAX_DOMAIN_LENGTH
from exports.importing.checks import Options
from exports.reading.parts import FIELDS
from projects.text import storable

# For each kind of table, what its columns can be read as.
FIELD_TITLES = {
    "actions": {
        "url": "URL",
        "label": "Label",
        "element_text": "Element's text",
        "element_role": "Element's role",
        "tag_head": "Element's tag",
        "operation": "Operation",
        "action": "Operation, if it is one",
        "id": "Id in this file",
        "note": "Note",
        "image": "Screenshot",
        "title": "Page's title",
        "box": "Box: x, y, width, height",
        "x": "Box: x",
        "y": "Box: y",
        "width": "Box: width",
        "height": "Box: height",
        "right": "Box: right edge",
        "bottom": "Box: bottom edge",
        "domain": "Site's domain",
        "long_tail": "Site is long-tail",
        "rater": "Who gave the label",
        "ground_truth": "Overrules other raters",
        "vote": "One rater's vote",
        "count": "Number of votes for this label",
        "votes": "List of votes",
        "first_label": "Earlier label",
        "undecided": "Has no verdict yet",
        "origin": "Origin",
        "simulated": "Simulated",
        "credit": "Credit",
        "action_value": "Value or key",
        "form_fields": "Fields of its form",
        "heading": "Heading before it",
        "surroundings": "Text around it",
        "landmark": "Landmark that it is in",
        "requests": "Requests that it sends",
        "request_kinds": "Kinds of those requests",
        "observed_effect": "Observed effect",
    },
    "votes": {
        "item": "Action's id",
        "rater": "Rater",
        "label": "Label",
        "vote": "One rater's vote",
        "simulated": "Simulated",
    },
    "sites": {"url": "URL", "domain": "Domain", "long_tail": "Long-tail"},
}
ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "windows-1252": "Western",
    "mac-roman": "Western, Mac",
    "cp850": "Western, DOS",
    "windows-1250": "Central European",
    "iso-8859-2": "Central European",
    "windows-1257": "Baltic",
    "windows-1251": "Cyrillic",
    "koi8-r": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1258": "Vietnamese",
    "cp874": "Thai",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "euc-jp": "Japanese",
    "cp949": "Korean",
}


class OptionsForm(forms.Form):
    kind = forms.ChoiceField(
        label="These files hold",
        required=False,
        choices=[
            ("", "Whatever their headers say"),
            ("actions", "Labelled actions"),
            ("votes", "Votes on this project's actions"),
            ("sites", "A list of sites"),
        ],
    )
    encoding = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Detect it"),
            *((name, f"{use} ({name})") for name, use in ENCODINGS.items()),
        ],
        help_text="Choose another if letters with accents look wrong.",
    )
    verified = forms.BooleanField(
        label="Labels are already verified",
        required=False,
        help_text="They become verdicts at once. Otherwise they are proposals, and go to review.",
    )
    domain = forms.CharField(
        required=False,
        max_length=MAX_DOMAIN_LENGTH,
        help_text="The topic of all these sites, such as Travel. It overrules their own.",
    )
    long_tail = forms.BooleanField(
        label="These sites are long-tail",
        required=False,
        help_text="Long-tail sites are held out whole, as a test split.",
    )
    credit = forms.CharField(
        required=False,
        max_length=1000,
        help_text="Who labelled the data, and its licence. Exports pass this on.",
    )

    def options(self, mapping: dict[str, str]) -> Options:
        """The choices, with `mapping` changed wherever a column's list was."""
        data: Any = self.data
        mapping = dict(mapping)
        # "shown" is the table's number, and the field that its list showed at first.
        shown = (text.partition(" ")[::2] for text in data.getlist("shown"))
        columns = list(zip(data.getlist("column"), shown, data.getlist("field"), strict=False))
        for name, (table, before), field in columns:
            if field != before and field in ("", *FIELDS):
                # In one table, only raters' votes can come from several columns.
                for other, (its_table, _), _ in columns:
                    if its_table == table and mapping.get(other) == field not in (
                        "",
                        "vote",
                        "count",
                    ):
                        del mapping[other]
                mapping[storable(name)] = field
        return Options(**self.cleaned_data, mapping=mapping)
