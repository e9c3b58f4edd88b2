from exports.models.imports import Import, ImportedRow, Upload
from exports.models.sets import FrozenSet, SetDownload
from exports.models.versions import Alias, DatasetSettings, Download, Erasure, Pin, Version

__all__ = [
    "Alias",
    "DatasetSettings",
    "Download",
    "Erasure",
    "FrozenSet",
    "Import",
    "ImportedRow",
    "Pin",
    "SetDownload",
    "Upload",
    "Version",
]
