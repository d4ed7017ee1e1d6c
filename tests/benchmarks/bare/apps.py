import time
from urllib.request import urlopen

from celery import shared_task
from django.apps import AppConfig


class BareConfig(AppConfig):
    name = "tests.benchmarks.bare"


@shared_task(name="bare.hop")
def hop(report_to):
    urlopen(f"{report_to}?{time.time()}").close()
