"""Signing in, accounts, tokens and the audit log."""

from allauth.account.models import EmailAddress, EmailConfirmationHMAC

from frontend.accounts.links import password_path
from projects.invitations import invite
from projects.tokens import issue_token
from tests.furnished import ADMIN, ANYONE, LEAD, NOBODY, RESEARCHER, SIGNED_IN, Door, NoRoute

# In force wherever the table is used. Only a POST with the right password would call the provider.
SETTINGS = {
    "SENDS_MAIL": True,
    "OIDC": {"url": "http://127.0.0.1:0", "client_id": "c", "secret": "s", "name": "Campus"},
}


def furnish(home):
    home.join_key = invite(home.project, home.lead, ["reviewer"]).key
    home.leaver = home.member("leaver", "annotator")
    home.password_path = password_path(home.leaver)
    address = EmailAddress.objects.create(user=home.researcher, email=f"r@{home.slug}.example")
    home.email_key = EmailConfirmationHMAC(address).key
    issue_token(home.researcher, "A notebook", ["read"], home.project, days=7)
    home.own_token = home.researcher.tokens.latest("pk")


DOORS = {
    "/sign-in/": ANYONE,
    "/sign-out/": {"POST": ANYONE},
    "/password/": ANYONE,
    "{password_path}": ANYONE,
    "/join/{join_key}/": ANYONE,
    # These lead back to the sign-in page, unless a sign-in is under way.
    "/sign-in/code/": Door(NOBODY, refusal=302),
    "/sign-in/oidc/callback/": Door(NOBODY, refusal=302),
    "/sign-in/oidc/": Door(NOBODY, body={"invitation": "spent"}, refusal=409),
    # There is an admin, and this is no demo.
    "/setup/spent/": Door(NOBODY, refusal=409),
    "/demo/switch/": NOBODY,
    "/account/": SIGNED_IN,
    "/account/email/": SIGNED_IN,
    "/account/email/{email_key}/": RESEARCHER,
    "/account/two-factor/": SIGNED_IN,
    "/account/connection/": SIGNED_IN,
    "/accounts/": ADMIN,
    "/accounts/{researcher.pk}/": ADMIN,
    "/audit-log/": ADMIN,
    "/p/{slug}/audit-log/": LEAD,
    "/api/v1/tokens": Door(SIGNED_IN, body={"scopes": ["read"]}, token={"POST": False}),
    "/api/v1/tokens/{own_token.pk}": {"DELETE": RESEARCHER},
    "/api/v1/audit-log": Door(ADMIN, project_token=False),
    "/api/v1/accounts": Door(ADMIN, project_token=False),
    "/api/v1/accounts/{leaver.pk}/remove": Door(ADMIN, project_token=False),
    "/api/v1/projects/{slug}/audit-log": LEAD,
}

_IN_PERSON = NoRoute("It needs a person at a browser. A token must not change who can sign in.")
COUNTERPARTS = {
    "account": "list_tokens add_token revoke_token",
    "accounts": "list_accounts",
    "one-account": "remove_account",
    "audit-log": "list_audit_entries",
    "whole-audit-log": "list_all_audit_entries",
} | dict.fromkeys(
    [
        *("mfa_authenticate", "oidc-start", "oidc-callback", "oidc-connection", "two-factor"),
        *("forgot-password", "email-address", "confirm-email"),
    ],
    _IN_PERSON,
)
