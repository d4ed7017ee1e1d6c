"""Settings of the console's pages."""

__all__ = ["CONSOLE_MIDDLEWARE", "CONTEXT_PROCESSORS", "CSRF_FAILURE_VIEW", "INPUT_MIDDLEWARE"]

# Before anything that looks a cookie up in the database.
INPUT_MIDDLEWARE = ["console.middleware.refuse_unstorable_input"]
CONSOLE_MIDDLEWARE = ["console.middleware.use_own_time_zone", "console.access.AccessMiddleware"]
CONTEXT_PROCESSORS: list[str] = []
CSRF_FAILURE_VIEW = "console.views.errors.stale_form"
