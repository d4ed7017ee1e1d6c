import json

import pytest

from approvals.connectors.openapi.settings import OpenApiSettings
from approvals.connectors.protocol import Call
from tests.fakes.openapi.service import Scripted

ACTION_ID = "act_0123456789abcdefghijklmnopqr"
TEXT = {"type": "string"}


def parameter(name, place="query", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def body(schema, media_type="application/json", **more):
    return {"requestBody": {"content": {media_type: {"schema": schema, **more}}}}


def fields(**properties):
    return {"type": "object", "properties": properties}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


class Service:
    """A spec in a folder, a scripted server, and the real connector between them."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server

    def settings(self, **more):
        table = {"kind": "openapi", "spec": "spec.json", "base_url": f"{self.server.url}/api"}
        return OpenApiSettings(**table | more)

    def operations(self, paths, schemas=None, version="3.0.3", **settings):
        spec = {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}}
        (self.folder / "spec.json").write_text(json.dumps(spec))
        return self.settings(**settings).operations(self.folder)

    def offer(self, declared=None, path="/things", method="post", schemas=None, **settings):
        (self.operation,) = self.operations({path: {method: declared or {}}}, schemas, **settings)
        self.connector = self.settings(**settings).connect()
        return self.operation

    def call(self, **arguments):
        return Call("tool", arguments, action_id=ACTION_ID, operation=self.operation)

    def write(self, *answers, **arguments):
        self.server.answers += answers
        return self.connector.execute(self.call(**arguments))

    def read(self, *answers, **arguments):
        self.server.answers += answers
        return self.connector.read(self.call(**arguments))

    def sent(self, **arguments):
        assert self.write(**arguments).status == "succeeded"
        return self.server.requests[-1]


@pytest.fixture
def service(tmp_path):
    with Scripted() as server:
        yield Service(tmp_path, server)
