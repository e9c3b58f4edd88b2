from django.apps import AppConfig

from exports.erasure.registry import register_eraser


class ExportsConfig(AppConfig):
    name = "exports"

    def ready(self) -> None:
        register_eraser("exports.erasure.worklist.ERASER")
