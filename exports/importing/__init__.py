"""Adding files to a project. All of them are read and checked before anything is written."""

from exports.importing.checking import Input, Options
from exports.importing.running import import_files
from exports.importing.saving import Result

__all__ = ["Input", "Options", "Result", "import_files"]
