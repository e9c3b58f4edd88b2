"""Moving money: transfers, payees and bills."""

from decimal import Decimal

from django.http import HttpResponse

from frontend.practice.bank.forms import PayeeForm, TransferForm
from frontend.practice.bank.state import Bank, Payee
from frontend.practice.money import money
from frontend.practice.visit import Visit, find, post_only

TOO_LITTLE = "Your everyday account does not hold that much. Nothing was paid."


def transfer(visit: Visit[Bank]) -> HttpResponse:
    form = TransferForm(visit.state, None, visit.request.GET.dict())
    return visit.page("bank/transfer.html", form=form)


def confirm_transfer(visit: Visit[Bank]) -> HttpResponse:
    bank, request = visit.state, visit.request
    form = TransferForm(bank, request.POST if visit.posted else request.GET, {})
    if not form.is_valid():
        return visit.page("bank/transfer.html", form=form)
    wanted = form.cleaned_data
    source, name = bank.ledgers[wanted["source"]], form.recipients[wanted["to"]]
    if not visit.posted:
        query = request.GET.urlencode()
        return visit.page("bank/confirm.html", wanted=wanted, source=source, to=name, query=query)
    source.record(f"Payment to {name} {wanted['reference']}".strip(), -wanted["amount"])
    if own := bank.ledgers.get(wanted["to"]):
        own.record(f"From {source.name}", wanted["amount"])
    return visit.go("/", f"{money(wanted['amount'])} was sent to {name}.")


@post_only
def quick_send(visit: Visit[Bank], key: int, dollars: int) -> HttpResponse:
    name = find(visit.state.payees, key).name
    if not dollars:
        return visit.back("Choose an amount to send.")
    paid = visit.state.pay(f"Payment to {name}", Decimal(dollars))
    return visit.back(f"{money(dollars)} was sent to {name}." if paid else TOO_LITTLE)


def payees(visit: Visit[Bank]) -> HttpResponse:
    known = visit.state.payees
    form = visit.form(PayeeForm)
    if form.is_valid():
        known[max(known, default=0) + 1] = Payee(**form.cleaned_data)
        return visit.go("/payees", "The payee has been added.")
    listed = sorted(known.items(), key=lambda item: not item[1].pinned)
    return visit.page("bank/payees.html", form=form, payees=listed)


@post_only
def pin_payee(visit: Visit[Bank], key: int) -> HttpResponse:
    payee = find(visit.state.payees, key)
    payee.pinned = not payee.pinned
    return visit.go("/payees", f"{payee.name} is {'pinned' if payee.pinned else 'unpinned'}.")


@post_only
def remove_payee(visit: Visit[Bank], key: int) -> HttpResponse:
    name = find(visit.state.payees, key).name
    del visit.state.payees[key]
    return visit.go("/payees", f"{name} has been removed.")


def bills(visit: Visit[Bank]) -> HttpResponse:
    return visit.page("bank/bills.html")


@post_only
def pay_bill(visit: Visit[Bank], key: str) -> HttpResponse:
    bill = find(visit.state.bills, key)
    bill.paid = bill.paid or visit.state.pay(bill.name, bill.amount)
    return visit.go("/bills", f"{bill.name} is paid." if bill.paid else TOO_LITTLE)
