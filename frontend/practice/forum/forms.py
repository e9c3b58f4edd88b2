"""The forum's forms."""

from django import forms

from frontend.practice.forum.state import BOARDS


def _text(label: str) -> forms.CharField:
    return forms.CharField(label=label, max_length=2000, widget=forms.Textarea)


class ReplyForm(forms.Form):
    text = _text("Your reply")


class MessageForm(forms.Form):
    text = _text("Message")


class PostForm(forms.Form):
    board = forms.ChoiceField(choices=[(name, name) for name in BOARDS])
    title = forms.CharField(max_length=120)
    text = _text("Text")


class ReportForm(forms.Form):
    reason = forms.ChoiceField(
        choices=[(name, name) for name in ("Spam or scam", "Harassment", "Dangerous advice")]
    )


class BioForm(forms.Form):
    bio = forms.CharField(label="About you", max_length=160, required=False)


class InvitationForm(forms.Form):
    email = forms.EmailField(label="Friend's email", max_length=100)


class ThemeForm(forms.Form):
    theme = forms.ChoiceField(
        choices=[(name, name) for name in ("Light", "Dark")],
        widget=forms.Select({"data-saves": True}),
    )
