"""The bank's forms."""

from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict

from frontend.practice.bank.state import Bank
from frontend.practice.rendering import PracticeForm


class TransferForm(PracticeForm):
    source = forms.ChoiceField(label="From")
    to = forms.ChoiceField()
    amount = forms.DecimalField(
        min_value=Decimal("0.01"), max_digits=8, decimal_places=2, widget=forms.TextInput
    )
    reference = forms.CharField(required=False, max_length=40)

    def __init__(self, bank: Bank, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self.bank = bank
        own = {key: ledger.name for key, ledger in bank.ledgers.items()}
        self.recipients = {str(key): payee.name for key, payee in bank.payees.items()} | own
        self.fields["source"] = forms.ChoiceField(label="From", choices=own)
        self.fields["to"] = forms.ChoiceField(choices=self.recipients)

    def clean(self) -> None:
        if self.errors:
            return
        source = self.bank.ledgers[self.cleaned_data["source"]]
        if self.cleaned_data["source"] == self.cleaned_data["to"]:
            self.add_error("to", "Choose a different account from the one that pays.")
        if self.cleaned_data["amount"] > self.bank.available(source):
            self.add_error("amount", f"{source.name} does not hold that much.")


class PayeeForm(PracticeForm):
    name = forms.CharField(label="Payee name", max_length=40)
    number = forms.RegexField(
        r"^[0-9]{8}$",
        label="Account number",
        max_length=8,
        error_messages={"invalid": "An account number has 8 digits."},
    )


class NicknameForm(PracticeForm):
    name = forms.CharField(label="Nickname", max_length=30)


class LoanForm(PracticeForm):
    amount = forms.IntegerField(label="Amount in dollars", min_value=500, max_value=25000)
    months = forms.TypedChoiceField(
        label="Term", choices=[(n, f"{n} months") for n in (12, 24, 36)], coerce=int
    )
    purpose = forms.ChoiceField(choices=[(name, name) for name in ("Car", "Home", "Study")])


class TextSizeForm(PracticeForm):
    text_size = forms.ChoiceField(
        choices=[(name, name) for name in ("Normal", "Large")],
        widget=forms.Select({"data-saves": True}),
    )
