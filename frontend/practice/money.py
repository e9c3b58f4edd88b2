"""The `money` template filter."""

from decimal import Decimal

from django.template import Library

register = Library()


@register.filter
def money(amount: Decimal | int) -> str:
    return f"{'−' if amount < 0 else ''}${abs(amount):,.2f}"
