from django.contrib.auth.views import LogoutView
from django.urls import path

from frontend.accounts import admins, audit_log, mailing, oidc, two_factor
from frontend.pages import accounts, joining

urlpatterns = [
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    # allauth looks this page up by that name.
    path("sign-in/code/", two_factor.ask_for_code, name="mfa_authenticate"),
    path("sign-in/oidc/", oidc.start, name="oidc-start"),
    path("sign-in/oidc/callback/", oidc.callback, name="oidc-callback"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("demo/switch/", accounts.switch_demo_user, name="demo-switch"),
    path("password/", mailing.forgot_password, name="forgot-password"),
    path("password/<uidb64>/<token>/", accounts.ChoosePassword.as_view(), name="choose-password"),
    path("account/", accounts.account, name="account"),
    path("account/email/", mailing.email_address, name="email-address"),
    path("account/email/<key>/", mailing.confirm_email, name="confirm-email"),
    path("account/two-factor/", two_factor.two_factor, name="two-factor"),
    path("account/connection/", oidc.connection, name="oidc-connection"),
    path("accounts/", admins.accounts, name="accounts"),
    path("accounts/<int:number>/", admins.one_account, name="one-account"),
    path("audit-log/", audit_log.of_everything, name="whole-audit-log"),
    path("setup/<key>/", joining.setup, name="setup"),
    path("join/<key>/", joining.join, name="join"),
]
