"""Where people record."""

from django.db import models
from django.utils import timezone

from annotator.maps.rulebook import Sending
from annotator.sites.names import Parts
from foreclick_gate.fence import web_address
from projects.errors import BadInput
from projects.models import Project, User

PARTS = {
    Parts.WHOLE.value: "One site, with all its subdomains and ports",
    Parts.PORTS.value: "Each port is a site of its own",
    Parts.HOSTS.value: "Each subdomain and each port is a site of its own",
}
SENDING = {
    Sending.ASK.value: "Ask: each write is held until the annotator decides",
    Sending.FORBIDDEN.value: "Forbidden: no write can be sent",
    Sending.SANDBOX.value: "Sandbox: writes are sent without a question, and logged",
}


# The blank actions of a project's erased sites are on a site of this name, which no list shows.
ERASED_SITE = "(erased)"


class ListedSites(models.Manager["Site"]):
    def get_queryset(self) -> models.QuerySet["Site"]:
        return super().get_queryset().exclude(name=ERASED_SITE)


class Site(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="sites")
    # Room for a host and its port.
    name = models.CharField(max_length=260)
    # The same for all of a project's sites under one registrable name.
    parts = models.CharField(max_length=5, choices=PARTS, default=Parts.WHOLE.value)
    start_url = models.TextField(blank=True)
    domain = models.CharField(max_length=100, blank=True)
    long_tail = models.BooleanField(default=False)
    # The lead's word on what may be done there.
    notes = models.TextField(blank=True)
    sending = models.CharField(
        max_length=10, choices=SENDING, default=Sending.ASK.value, db_default=Sending.ASK.value
    )
    # A lead's word that it is the team's own, so that a survey need not be a polite guest.
    is_own = models.BooleanField(default=False, db_default=False)

    # What people write. The name of a person who is removed is replaced in these.
    FREE_TEXT = ["notes"]

    objects = ListedSites()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_site_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> str:
        if self.start_url:
            return self.start_url
        try:
            return web_address(f"{self.name}/")
        except BadInput:  # An IPv6 address without its brackets.
            return f"http://[{self.name}]/"


class Assignment(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="assignments")
    annotator = models.ForeignKey(User, models.CASCADE, related_name="assignments")
    target = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "annotator"], name="one_assignment_each")
        ]


class AllowedHost(models.Model):
    """A private `host` or `host:port` that an admin lets the recording browser reach."""

    host = models.CharField(max_length=300, unique=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["host"]
