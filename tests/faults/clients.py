"""An agent on the REST API and a reviewer on the console's forms, with the standard library's
HTTP client, which leaves the processor to the product."""

import html
import json
import re
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPMessage
from http.cookies import SimpleCookie
from itertools import cycle
from urllib.parse import urlencode

from tests.faults.upstreams import asking

CLIENT_TIMEOUT = 8
_GIVE_UP_SECONDS = 180
_CASE = {"summary": "The parcel arrived broken."}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Balancer:
    """Takes the web servers in turn, and passes over one that has just failed."""

    def __init__(self, ports, timeout=CLIENT_TIMEOUT):
        self._ports, self._timeout = list(ports), timeout
        self._turns = cycle(self._ports)
        self._failed_at = dict.fromkeys(ports, -1.0)
        self.troubles = Counter()

    def once(self, method, path, headers, body=None):
        """None if the request may or may not have been carried out."""
        for _ in self._ports:
            port = next(self._turns)
            if self._failed_at[port] < time.monotonic() - 1:
                break
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=self._timeout)) as connection:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                reply = Reply(response.status, response.headers, response.read().decode())
        except (OSError, HTTPException):
            self._failed_at[port] = time.monotonic()
            self.troubles["no answer"] += 1
            return None
        if reply.status >= 500 or reply.status == 429:
            self.troubles[f"HTTP {reply.status}"] += 1
            return None
        return reply

    def until_answered(self, method, path, headers, body=None):
        deadline, pause = time.monotonic() + _GIVE_UP_SECONDS, 0.05
        while not (reply := self.once(method, path, headers, body)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"No answer to {method} {path} in {_GIVE_UP_SECONDS} s")
            time.sleep(pause := min(pause * 2, 1))
        return reply


class Agent:
    def __init__(self, balancer, key):
        self.balancer = balancer
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def refund(self, key, payment, amount, *, after=None, retry=True):
        body = {**asking(key, payment, amount), "case": _CASE} | ({"after": after} if after else {})
        return self._call("POST", "actions", body, {"Idempotency-Key": key}, retry)

    def refund_all(self, key, requests):
        asked = {each.key: asking(each.key, each.payment, each.amount) for each in requests}
        (tool,) = {one["tool"] for one in asked.values()}
        items = [{"idempotency_key": k, "arguments": one["arguments"]} for k, one in asked.items()]
        body = {"tool": tool, "case": _CASE, "items": items}
        return self._call("POST", "batches", body, {"Idempotency-Key": key})

    def batch(self, batch_id):
        return self._call("GET", f"batches/{batch_id}").json()

    def rows(self, batch_id):
        return self._call("GET", f"batches/{batch_id}/rows?limit=500").json()["items"]

    def stop(self, batch_id):
        return self._call("POST", f"batches/{batch_id}/cancel", {})

    def cancel(self, action_id):
        return self._call("POST", f"actions/{action_id}/cancel", {})

    def status(self, action_id):
        return self._call("GET", f"actions/{action_id}")

    def every_action(self):
        query = {"limit": 100}
        while True:
            page = self._call("GET", f"actions?{urlencode(query)}").json()
            yield from page["items"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def _call(self, method, path, body=None, headers=None, retry=True):
        content = None if body is None else json.dumps(body)
        headers = self._headers | (headers or {})
        send = self.balancer.until_answered if retry else self.balancer.once
        return send(method, f"/api/v1/{path}", headers, content)


@dataclass(frozen=True)
class Form:
    address: str
    hidden: dict[str, str]


def form_with(control, page):
    """The form on the page that has this control, if there is one."""
    for tag, inside in re.findall(r"<form\b([^>]*)>(.*?)</form>", page, re.DOTALL):
        if control in inside:
            inputs = map(_attributes, re.findall(r"<input\b([^>]*)>", inside))
            hidden = {i["name"]: i.get("value", "") for i in inputs if i.get("type") == "hidden"}
            return Form(_attributes(tag).get("action", ""), hidden)
    return None


def _attributes(tag):
    return {name: html.unescape(value) for name, value in re.findall(r'([\w-]+)="([^"]*)"', tag)}


class Reviewer:
    def __init__(self, balancer, name, password):
        self._balancer, self.name = balancer, name
        self._cookies = {}
        login = "/accounts/login/"
        form = form_with('name="password"', self.open(login).text)
        body = urlencode(form.hidden | {"login": name, "password": password})
        reply = self._keep(balancer.until_answered("POST", login, self._headers, body))
        assert reply.status == 302, f"{name} could not sign in"

    def open(self, path):
        return self._keep(self._balancer.until_answered("GET", path, self._headers))

    def submit(self, form, **typed):
        """Sent once, as a browser does. None if no answer came."""
        body = urlencode(form.hidden | typed)
        return self._balancer.once("POST", form.address, self._headers, body)

    @property
    def _headers(self):
        cookie = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        return {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}

    def _keep(self, reply):
        for header in reply.headers.get_all("Set-Cookie", []):
            fresh = {name: morsel.value for name, morsel in SimpleCookie(header).items()}
            self._cookies = self._cookies | fresh
        return reply
