from console.site.settings import *  # noqa: F403
from console.site.settings import INSTALLED_APPS

ROOT_URLCONF = "tests.benchmarks.bare.urls"
INSTALLED_APPS = [*INSTALLED_APPS, "tests.benchmarks.bare"]
