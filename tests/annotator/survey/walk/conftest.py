from tests.annotator.browser.loopback import no_outside_names, site, start_site  # noqa: F401
