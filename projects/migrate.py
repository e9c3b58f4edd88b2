"""Bringing a database's tables up to this release."""

import pkgutil
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder


def is_up_to_date(alias: str) -> bool:
    """By the names of the migrations' files, which is quicker than loading them.

    False only means that Django's own loader must look.
    """
    on_disk = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }
    return on_disk == set(MigrationRecorder(connections[alias]).applied_migrations())


def migrate(alias: str) -> None:
    executor = MigrationExecutor(connections[alias])
    if not connections[alias].introspection.table_names():
        _create_tables(executor)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=alias)
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", database=alias, verbosity=0, interactive=False)


def _create_tables(executor: MigrationExecutor) -> None:
    """Straight from the models, as replaying their history takes many seconds.

    A test holds the result to that of the migrations.
    """
    with executor.connection.schema_editor() as editor:
        editor.create_model(executor.recorder.Migration)
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in executor.loader.disk_migrations:
            executor.recorder.record_applied(app, name)
