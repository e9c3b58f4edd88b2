"""What keeps a person signed in to the sites that they record."""

from django.db import models

from projects.models import Project, User


class SignIn(models.Model):
    """One person's cookies, storage and HTTP passwords for one site, encrypted."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    site = models.CharField(max_length=253)
    sealed = models.BinaryField()

    class Meta:
        ordering = ["site"]
        constraints = [
            models.UniqueConstraint(fields=["project", "user", "site"], name="one_sign_in_each")
        ]
