from django.urls import path, re_path

from frontend.practice import accounts
from frontend.practice.shop import buying, catalogue

urlpatterns = [
    path("", catalogue.home),
    path("products/<slug>", catalogue.product),
    path("products/<slug>/review", catalogue.review),
    path("products/<slug>/one-click", buying.add, {"one_click": True}),
    path("wish-list", catalogue.wish_list),
    path("wish-list/<slug>", catalogue.wish),
    path("cart", buying.cart),
    path("cart/<slug>/add", buying.add),
    path("cart/<slug>/quantity", buying.set_quantity),
    path("cart/<slug>/remove", buying.remove),
    path("cart/<slug>/later", buying.remove, {"keep": True}),
    path("checkout", buying.checkout),
    path("checkout/express", buying.express),
    path("orders", buying.orders),
    path("orders/<int:number>/cancel", buying.cancel),
    path("orders/<int:number>/again", buying.buy_again),
    path("account", catalogue.account),
    re_path("^switch/(?P<name>plus|delivery-emails|offers)$", catalogue.switch),
    *accounts.urlpatterns,
]
