from exports.models.imports import Import, ImportedRow
from exports.models.versions import Download, Version

__all__ = ["Download", "Import", "ImportedRow", "Version"]
