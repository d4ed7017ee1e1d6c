import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.approvals.outbox.conftest import listener  # noqa: F401


@pytest.fixture
def queries_for(client):
    def queries_for(url):
        client.get(url)  # The first request also parses the configuration.
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        return [query["sql"] or "" for query in queries]

    return queries_for
