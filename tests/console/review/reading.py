"""Pages as a person without JavaScript reads them and fills them in."""

import re
from html import unescape
from html.parser import HTMLParser

from django.test import Client


def signed_in(person, **options):
    client = Client(**options)
    client.force_login(person)
    return client


def url(action, more=""):
    return f"/actions/{action.id}/{more}"


def text_of(response):
    """The words on the page, leaving out the raw data that a person has to ask for."""
    html = re.sub(r"(?s)<pre>.*?</pre>", "", response.content.decode())
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def listed(response):
    return re.findall(r'<tr id="row-([^"]+)"', response.content.decode())


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = []

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.forms.append({**attributes, "fields": {}})
        elif tag == "input" and attributes.get("type") == "hidden" and self.forms:
            fields = self.forms[-1]["fields"]
            fields.setdefault(attributes["name"], []).append(attributes["value"])


def submit(client, page, ending, **typed):
    """Send the page's form whose id is `ending`, or whose address ends with it."""
    parser = _Forms()
    parser.feed(page.content.decode())
    (form,) = (
        form
        for form in parser.forms
        if form.get("id") == ending or form.get("action", "").split("?")[0].endswith(ending)
    )
    return client.post(form["action"], form["fields"] | typed)


def decide(client, action, decision, query="", **typed):
    return submit(client, client.get(url(action, query)), "decide", decision=decision, **typed)
