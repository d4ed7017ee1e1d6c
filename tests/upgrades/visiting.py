"""An upgraded install, as its people and agents reach it."""

from contextlib import contextmanager

import httpx

from tests.factories import PASSWORD
from tests.faults.clients import Balancer, Reviewer, form_with
from tests.harness.commands import Running


class Site:
    def __init__(self, port, agent_key):
        self.url, self._agent_key = f"http://127.0.0.1:{port}", agent_key
        self._balancer, self._people = Balancer([port], timeout=60), {}

    def person(self, name):
        if name not in self._people:
            self._people[name] = Reviewer(self._balancer, name, PASSWORD)
        return self._people[name]

    def approve(self, name, path):
        form = form_with('value="approve"', self.person(name).open(path).text)
        assert form, f"{name} is not offered to approve {path}"
        reply = self.person(name).submit(form, decision="approve")
        assert reply.status == 302, reply.text

    def api(self, path, method="GET", *, key=None, headers=None, **request):
        headers = {"Authorization": f"Bearer {key or self._agent_key}", **(headers or {})}
        address = f"{self.url}/api/v1/{path}"
        return httpx.request(method, address, headers=headers, timeout=90, **request)

    def outcome(self, action_id, key=None):
        return self.api(f"actions/{action_id}?wait=60", key=key).json()


@contextmanager
def running_with(fakes, configuration, *, env, folder, scratch, agent_key):
    """All of Secondkey, in front of the fakes. `scratch` is the folder that they were given."""
    (file := scratch / "secondkey.toml").write_text(fakes.readdressed(configuration))
    env = env | fakes.environment
    with Running("up", "--config", file, "--port", 0, env=env, log=scratch / "log") as up:
        up.wait_for("Serving the actions").wait_for("Ctrl-C")
        yield Site(httpx.URL(folder.read("address")).port, agent_key)
