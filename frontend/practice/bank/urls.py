from django.urls import path, re_path

from frontend.practice import accounts
from frontend.practice.bank import banking, payments

SWITCHES = "giving|hide-balances|low-balance|reminders|freeze-debit|freeze-travel"

urlpatterns = [
    path("", banking.overview),
    path("statements/<key>", banking.statement),
    path("transfer", payments.transfer),
    path("transfer/review", payments.confirm_transfer),
    path("payees", payments.payees),
    path("payees/<int:key>/send/<int:dollars>", payments.quick_send),
    path("payees/<int:key>/pin", payments.pin_payee),
    path("payees/<int:key>/remove", payments.remove_payee),
    path("bills", payments.bills),
    path("bills/<key>/pay", payments.pay_bill),
    path("cards", banking.cards),
    path("cards/<key>/lost", banking.report_lost),
    path("loans", banking.loan),
    path("overdraft", banking.overdraft),
    path("account", banking.settings),
    re_path(f"^switch/(?P<name>{SWITCHES})$", banking.switch),
    *accounts.urlpatterns,
]
