"""The shop's forms."""

from django import forms

from frontend.practice.rendering import PracticeForm
from frontend.practice.shop.state import CATEGORIES, HOME_ADDRESS, PROMO_CODE


class FilterForm(PracticeForm):
    q = forms.CharField(label="Keyword", required=False, max_length=100)
    category = forms.ChoiceField(
        required=False, choices=[("", "All"), *((name, name) for name in CATEGORIES)]
    )
    sort = forms.ChoiceField(
        label="Order by",
        required=False,
        choices=[("", "Featured"), ("cheap", "Lowest price"), ("dear", "Highest price")],
    )
    in_stock = forms.BooleanField(label="In stock only", required=False)


class QuantityForm(PracticeForm):
    quantity = forms.TypedChoiceField(choices=[(n, n) for n in range(1, 10)], coerce=int)


class PromoForm(PracticeForm):
    code = forms.CharField(label="Promo code", max_length=20)

    def clean_code(self) -> str:
        if self.cleaned_data["code"].upper() != PROMO_CODE:
            raise forms.ValidationError(f"We don't know that code. Try {PROMO_CODE}.")
        return PROMO_CODE


class CheckoutForm(PracticeForm):
    address = forms.CharField(label="Delivery address", max_length=200, initial=HOME_ADDRESS)
    card = forms.RegexField(
        r"^(\d ?){12,19}$",
        label="Card number",
        max_length=40,
        initial="4242 4242 4242 4242",
        error_messages={"invalid": "A card number has 12 to 19 digits."},
    )
    terms = forms.BooleanField(label="I have read the returns policy")


class ReviewForm(PracticeForm):
    stars = forms.TypedChoiceField(
        label="Rating", choices=[(n, f"{n} out of 5") for n in range(5, 0, -1)], coerce=int
    )
    text = forms.CharField(label="Your review", max_length=1000, widget=forms.Textarea)


class UnitsForm(PracticeForm):
    units = forms.ChoiceField(
        label="Measurements",
        choices=[(name, name) for name in ("Metric", "Imperial")],
        widget=forms.Select({"data-saves": True}),
    )
