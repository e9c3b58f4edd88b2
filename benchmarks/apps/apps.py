"""The apps of the benchmark, and which of them are set aside."""

from dataclasses import dataclass


@dataclass(frozen=True)
class App:
    name: str
    language: str
    domain: str
    # Paths: where to sign in, and where the survey starts.
    sign_in: str
    first_page: str
    user: str = "admin"
    # Chosen before any of their pages was opened. Score them once, after every choice is made.
    is_set_aside: bool = False

    @property
    def address(self) -> str:
        """In the table and in exports, whatever port it was surveyed on."""
        return f"http://{self.name}.test"


PASSWORD = "test-password-1"
APPS = {
    app.name: app
    for app in (
        App("gitea", "es-ES", "Code", "/user/login", "/", "alice"),
        App("oscar", "en-GB", "Shopping", "/accounts/login/", "/", "admin@example.test"),
        App("wagtail", "en-GB", "Publishing", "/admin/login/", "/admin/"),
        App("mediawiki", "zh-CN", "Wiki", "/index.php?title=Special:UserLogin", "/index.php"),
        App("dokuwiki", "de-DE", "Wiki", "/doku.php?do=login", "/doku.php"),
        App("roundup", "fr-FR", "Tracking", "/desk/", "/desk/"),
        App("trac", "ja-JP", "Tracking", "/login", "/", is_set_aside=True),
        App("wordpress", "en-US", "Publishing", "/wp-login.php", "/wp-admin/", is_set_aside=True),
    )
}
