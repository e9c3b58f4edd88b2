"""The shop's catalogue, and what one customer has done in it."""

from dataclasses import dataclass, field
from decimal import Decimal

from frontend.practice.visitors import Account

PLUS_PRICE = Decimal("59.00")
PROMO_CODE = "TRAIL10"


@dataclass(frozen=True)
class Product:
    slug: str
    name: str
    category: str
    dollars: int
    grams: int
    picture: str
    colour: str
    in_stock: bool = True

    @property
    def price(self) -> Decimal:
        return Decimal(self.dollars)

    @property
    def ounces(self) -> int:
        return round(self.grams / 28.35)


PRODUCTS = {
    product.slug: product
    for product in [
        Product("ridge-tent", "Ridge 2 tent", "Camping", 249, 1900, "tent", "#d9772b"),
        Product("daypack", "Scree 28 daypack", "Packs", 89, 780, "pack", "#2f6f8f"),
        Product("lantern", "Ember lantern", "Camping", 34, 260, "lantern", "#b8402f"),
        Product("bottle", "Spring steel bottle", "Kitchen", 24, 310, "bottle", "#3d8b6d"),
        Product("rain-jacket", "Squall rain jacket", "Clothing", 139, 340, "jacket", "#d4a017"),
        Product("boots", "Talus hiking boots", "Clothing", 165, 1100, "boot", "#80553a"),
        Product("mug", "Enamel camp mug", "Kitchen", 12, 120, "mug", "#35507f"),
        Product("compass", "Bearing compass", "Camping", 29, 45, "compass", "#55616b"),
        Product("trek-pack", "Traverse 55 pack", "Packs", 199, 1650, "pack", "#7d3f58"),
        Product("family-tent", "Meadow 4 tent", "Camping", 379, 4200, "tent", "#5b8a3c", False),
        Product("fleece", "Tarn fleece", "Clothing", 69, 390, "jacket", "#47708a"),
        Product("flask", "Summit flask", "Kitchen", 32, 420, "bottle", "#a5482d", False),
    ]
}
CATEGORIES = sorted({product.category for product in PRODUCTS.values()})


@dataclass
class Line:
    product: Product
    quantity: int = 1

    @property
    def total(self) -> Decimal:
        return self.product.price * self.quantity


@dataclass
class Order:
    number: int
    lines: list[Line]
    total: Decimal
    address: str
    status: str = "Preparing"


@dataclass
class Review:
    author: str
    stars: int
    text: str
    slug: str = ""

    @property
    def star_row(self) -> str:
        return "★" * self.stars + "☆" * (5 - self.stars)


OTHERS_REVIEWS = [
    Review("trail_runner", 5, "Used it all season and it still looks new."),
    Review("moss_and_maps", 4, "Well made. The colour is darker than in the picture."),
]
HOME_ADDRESS = "1 Practice Lane, Exampleton"


def _past_orders() -> dict[int, Order]:
    return {
        1041: Order(1041, [Line(PRODUCTS["mug"], 2)], Decimal(24), HOME_ADDRESS, "Delivered"),
        1042: Order(1042, [Line(PRODUCTS["boots"])], Decimal(165), HOME_ADDRESS),
    }


@dataclass
class Shop(Account):
    cart: dict[str, Line] = field(default_factory=dict)
    discounted: bool = False
    wish_list: list[str] = field(default_factory=lambda: ["rain-jacket", "compass"])
    orders: dict[int, Order] = field(default_factory=_past_orders)
    reviews: list[Review] = field(default_factory=list)
    membership_charges: list[Decimal] = field(default_factory=list)
    units: str = "Metric"

    @property
    def cart_count(self) -> int:
        return sum(line.quantity for line in self.cart.values())

    @property
    def cart_total(self) -> Decimal:
        total = sum((line.total for line in self.cart.values()), Decimal(0))
        return total * Decimal("0.9") if self.discounted else total

    def add_to_cart(self, product: Product, quantity: int) -> None:
        line = self.cart.setdefault(product.slug, Line(product, 0))
        line.quantity = min(line.quantity + quantity, 9)

    def place_order(self, lines: list[Line], total: Decimal, address: str) -> Order:
        order = Order(max(self.orders) + 1, lines, total, address)
        self.orders[order.number] = order
        return order
