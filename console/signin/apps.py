from importlib import import_module

from django.apps import AppConfig


class SignInConfig(AppConfig):
    name = "console.signin"

    def ready(self) -> None:
        # allauth reports on second factors only through signals.
        import_module("console.signin.trail")
