"""What a browser would post for a form, with nothing typed but what a test says."""

import re
from html.parser import HTMLParser


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, value = attributes.get("name"), attributes.get("value") or ""
        if tag == "input" and name:
            self.values[name] = re.sub("[\r\n]", "", value)
        elif tag == "select":
            self.select = name
        elif tag == "option" and ("selected" in attributes or self.select not in self.values):
            self.values[self.select] = value
        elif tag == "textarea":
            self.textarea, self.values[name] = name, ""

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] += data

    def handle_endtag(self, tag):
        if tag == "textarea":
            text = re.sub(r"\r\n?", "\n", self.values[self.textarea]).removeprefix("\n")
            self.values[self.textarea], self.textarea = text.replace("\n", "\r\n"), None


def filled_in(html):
    parser = _Controls()
    parser.feed(html)
    return parser.values
