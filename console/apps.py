from importlib import import_module

from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        # The domain sends tasks by name through Celery's default app, so every process needs ours.
        import_module("console.site.celery")
        import_module("console.site.checks")
