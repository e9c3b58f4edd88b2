"""Backups: one zip with the database as a SQLite file, the stored files and the secret key."""

from projects.backups.archive import back_up, restore

__all__ = ["back_up", "restore"]
