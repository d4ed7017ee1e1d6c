from django_typer.management import TyperCommand


class CommandWithoutPages(TyperCommand):
    requires_system_checks = ()  # they would load every page into memory
