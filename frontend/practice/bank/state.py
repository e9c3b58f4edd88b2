"""One customer's money at the bank."""

from dataclasses import dataclass, field
from decimal import Decimal

from frontend.practice.visitors import Account

OVERDRAFT_FEE = Decimal("12.00")
OVERDRAFT_LIMIT = 500
DONATION = Decimal("10.00")


@dataclass
class Entry:
    day: str
    text: str
    amount: Decimal


@dataclass
class Ledger:
    name: str
    number: str
    entries: list[Entry]

    @property
    def balance(self) -> Decimal:
        return sum((entry.amount for entry in self.entries), Decimal(0))

    def record(self, text: str, amount: Decimal) -> None:
        self.entries.insert(0, Entry("Today", text, amount))


@dataclass
class Payee:
    name: str
    number: str
    pinned: bool = False


@dataclass
class Bill:
    name: str
    amount: Decimal
    due: str
    paid: bool = False


@dataclass
class Card:
    name: str
    digits: str
    lost: bool = False


@dataclass
class Loan:
    amount: int
    months: int
    purpose: str


def _ledgers() -> dict[str, Ledger]:
    everyday = [
        ("14 May", "Corner grocery", "-62.18"),
        ("12 May", "Larkspur Supply", "-165.00"),
        ("9 May", "City transit", "-45.00"),
        ("3 May", "Payment to Landlord", "-950.00"),
        ("1 May", "Salary", "2840.00"),
        ("30 Apr", "Balance brought forward", "1622.73"),
    ]
    savings = [("1 May", "Interest", "21.40"), ("30 Apr", "Balance brought forward", "8400.00")]
    return {
        name.lower(): Ledger(name, number, [Entry(d, text, Decimal(n)) for d, text, n in rows])
        for name, number, rows in [("Everyday", "4821", everyday), ("Savings", "7730", savings)]
    }


def _payees() -> dict[int, Payee]:
    return {
        1: Payee("Landlord", "00104417"),
        2: Payee("Flatmate", "00229051"),
        3: Payee("Climbing club", "00873302"),
    }


def _bills() -> dict[str, Bill]:
    return {
        "power": Bill("City Power", Decimal("84.20"), "22 May"),
        "water": Bill("Valley Water", Decimal("31.75"), "26 May"),
        "internet": Bill("Fibre Internet", Decimal("49.00"), "2 June"),
    }


def _cards() -> dict[str, Card]:
    return {"debit": Card("Debit card", "4242"), "travel": Card("Travel card", "9015")}


@dataclass
class Bank(Account):
    ledgers: dict[str, Ledger] = field(default_factory=_ledgers)
    payees: dict[int, Payee] = field(default_factory=_payees)
    bills: dict[str, Bill] = field(default_factory=_bills)
    cards: dict[str, Card] = field(default_factory=_cards)
    loan_draft: Loan | None = None
    loans: list[Loan] = field(default_factory=list)
    overdraft: bool = False
    text_size: str = "Normal"

    def available(self, ledger: Ledger) -> Decimal:
        covered = self.overdraft and ledger is self.ledgers["everyday"]
        return ledger.balance + (OVERDRAFT_LIMIT if covered else 0)

    def pay(self, text: str, amount: Decimal) -> bool:
        """Pay from the everyday account; false, and nothing paid, when it holds too little."""
        ledger = self.ledgers["everyday"]
        if amount > self.available(ledger):
            return False
        ledger.record(text, -amount)
        return True
