"""Django's settings, from the environment and the data folder. Reading them changes nothing."""

from pathlib import Path
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from console.site import environment
from console.site.oauth import *  # noqa: F403
from console.site.signin import *  # noqa: F403
from console.site.signin import SIGNIN_APPS, SIGNIN_MIDDLEWARE
from console.stack.folder import DataFolder

_folder = DataFolder.from_environment()
_package = Path(__file__).resolve().parent.parent

DATA_DIR = _folder.path
PUBLIC_URL = environment.public_url(_folder)
ENVIRONMENT = environment.name()
REDIS_URL = environment.redis_url(_folder)
SECRET_KEY = _folder.secret("SECONDKEY_SECRET_KEY")
SIGNING_KEY = environment.signing_key(_folder)
WORKER_CONCURRENCY = environment.count("SECONDKEY_WORKER_CONCURRENCY", 4)
METRICS_TOKEN = environment.text("SECONDKEY_METRICS_TOKEN")
TRUSTED_PROXIES = environment.text("SECONDKEY_TRUSTED_PROXIES", "127.0.0.1,::1")

DEBUG = False
DT_RICH_TRACEBACK_CONFIG = False
ROOT_URLCONF = "console.site.urls"
DATABASES = {"default": environment.database(_folder)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "approvals.User"
USE_TZ = True
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "console",
    "approvals",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "csp",
    "django_htmx",
    "django_typer",
    "ninja",
    "pgtrigger",
    *SIGNIN_APPS,
]

MIDDLEWARE = [
    "console.site.probes.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "console.middleware.refuse_large_forms",
    # Before anything that looks a cookie up in the database.
    "console.middleware.refuse_unstorable_input",
    "console.repeats.middleware.answer_forms_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    *SIGNIN_MIDDLEWARE,
    "console.middleware.use_own_time_zone",
    "console.access.AccessMiddleware",
    "console.confined.ConfinedQueueMiddleware",
    "console.repeats.middleware.StopRepeats",
]
CSRF_FAILURE_VIEW = "console.views.errors.stale_form"

# A spreadsheet holds personal details, so it is never written to a temporary file.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024

# The wheel carries the templates inside the package; a checkout has them at its top.
_templates = _package / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates if _templates.is_dir() else _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # served from the installed packages, with no collectstatic step

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

_public_host, _ = split_domain_port(urlsplit(PUBLIC_URL).netloc)
ALLOWED_HOSTS = [_public_host, "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOG_FORMAT = environment.choice("SECONDKEY_LOG_FORMAT", "auto", "json", "text")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacted": {
            "()": "console.site.logs.formatter",
            "style": LOG_FORMAT,
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacted"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Django's own handlers would email errors, unredacted. The request log covers 4xx replies.
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        **{
            package: {
                "level": environment.choice(
                    "SECONDKEY_LOG_LEVEL", "info", "debug", "warning", "error"
                ).upper()
            }
            for package in ("console", "agents_api", "approvals")
        },
    },
}
