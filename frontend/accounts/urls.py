from django.contrib.auth.views import LogoutView
from django.urls import path

from frontend.pages import accounts, joining

urlpatterns = [
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("demo/switch/", accounts.switch_demo_user, name="demo-switch"),
    path("password/<uidb64>/<token>/", accounts.ChoosePassword.as_view(), name="choose-password"),
    path("account/", accounts.account, name="account"),
    path("setup/<key>/", joining.setup, name="setup"),
    path("join/<key>/", joining.join, name="join"),
]
