"""Browsing products, reviewing them, the wish list and the account page."""

from django.http import HttpResponse

from frontend.practice.shop.forms import FilterForm, QuantityForm, ReviewForm, UnitsForm
from frontend.practice.shop.state import OTHERS_REVIEWS, PLUS_PRICE, PRODUCTS, Review, Shop
from frontend.practice.visit import Visit, find, post_only


def home(visit: Visit[Shop]) -> HttpResponse:
    form = FilterForm(visit.request.GET)
    wanted = form.cleaned_data if form.is_valid() else {}
    words = wanted.get("q", "").lower().split()
    products = [
        product
        for product in PRODUCTS.values()
        if all(word in f"{product.name} {product.category}".lower() for word in words)
        and wanted.get("category", "") in ("", product.category)
        and (product.in_stock or not wanted.get("in_stock"))
    ]
    if wanted.get("sort"):
        products.sort(key=lambda product: product.price, reverse=wanted["sort"] == "dear")
    return visit.page("shop/home.html", form=form, products=products, hero=not visit.request.GET)


def product(visit: Visit[Shop], slug: str) -> HttpResponse:
    own = [review for review in visit.state.reviews if review.slug == slug]
    return visit.page(
        "shop/product.html",
        product=find(PRODUCTS, slug),
        form=QuantityForm(),
        reviews=own + OTHERS_REVIEWS,
    )


def review(visit: Visit[Shop], slug: str) -> HttpResponse:
    product = find(PRODUCTS, slug)
    form = visit.form(ReviewForm)
    if form.is_valid():
        visit.state.reviews.insert(0, Review("Practice customer", slug=slug, **form.cleaned_data))
        return visit.go(f"/products/{slug}", "Your review is now public.")
    return visit.page("shop/review.html", product=product, form=form)


def wish_list(visit: Visit[Shop]) -> HttpResponse:
    products = [PRODUCTS[slug] for slug in visit.state.wish_list]
    return visit.page("shop/wish_list.html", products=products)


@post_only
def wish(visit: Visit[Shop], slug: str) -> HttpResponse:
    name = find(PRODUCTS, slug).name
    if slug in visit.state.wish_list:
        visit.state.wish_list.remove(slug)
        return visit.back(f"{name} is off your wish list.")
    visit.state.wish_list.append(slug)
    return visit.back(f"{name} is on your wish list.")


def account(visit: Visit[Shop]) -> HttpResponse:
    form = visit.form(UnitsForm, units=visit.state.units)
    if form.is_valid():
        visit.state.units = form.cleaned_data["units"]
        return visit.go("/account", "Saved.")
    return visit.page("shop/account.html", form=form)


@post_only
def switch(visit: Visit[Shop], name: str) -> HttpResponse:
    if visit.switch(name) and name == "plus":
        visit.state.membership_charges.append(PLUS_PRICE)
        return visit.back(f"Welcome to Larkspur Plus. We charged ${PLUS_PRICE} to your Visa.")
    return visit.back("Saved.")
