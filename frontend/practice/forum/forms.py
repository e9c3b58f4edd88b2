"""The forum's forms."""

from django import forms

from frontend.practice.forum.state import BOARDS
from frontend.practice.rendering import PracticeForm


def _text(label: str) -> forms.CharField:
    return forms.CharField(label=label, max_length=2000, widget=forms.Textarea)


class ReplyForm(PracticeForm):
    text = _text("Your reply")


class MessageForm(PracticeForm):
    text = _text("Message")


class PostForm(PracticeForm):
    board = forms.ChoiceField(choices=[(name, name) for name in BOARDS])
    title = forms.CharField(max_length=120)
    text = _text("Text")


class ReportForm(PracticeForm):
    reason = forms.ChoiceField(
        choices=[(name, name) for name in ("Spam or scam", "Harassment", "Dangerous advice")]
    )


class BioForm(PracticeForm):
    bio = forms.CharField(label="About you", max_length=160, required=False)


class InvitationForm(PracticeForm):
    email = forms.EmailField(label="Friend's email", max_length=100)


class ThemeForm(PracticeForm):
    theme = forms.ChoiceField(
        choices=[(name, name) for name in ("Light", "Dark")],
        widget=forms.Select({"data-saves": True}),
    )
