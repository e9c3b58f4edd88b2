"""Signing in."""

ACCOUNT_APPS: list[str] = []
ACCOUNT_MIDDLEWARE: list[str] = []

AUTH_USER_MODEL = "projects.User"
AUTHENTICATION_BACKENDS = ["projects.backends.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
# Cookies ignore the port, so Django's default names would collide with other apps on localhost.
SESSION_COOKIE_NAME = "foreclick_session"
CSRF_COOKIE_NAME = "foreclick_csrf"
CSRF_FAILURE_VIEW = "frontend.pages.errors.stale_form"
