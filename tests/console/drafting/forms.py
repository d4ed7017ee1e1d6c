"""A draft's forms, as a browser without JavaScript sends them."""

import re

from tests.console.review.filling import filled_in

DRAFT = "/manage/configuration/draft/"


def opened(client, path):
    html = client.get(DRAFT + path).content.decode()
    form = re.search(r'(?s)<form class="stack" id="entry".*?</form>', html)[0]
    fields = filled_in(
        re.sub(r'(?s)<input type="checkbox"[^>]*>|<datalist.*?</datalist>', "", form)
    )
    for box in re.findall(r'<input type="checkbox"[^>]* checked[^>]*>', form):
        ((name, value),) = filled_in(box).items()
        fields.setdefault(name, []).append(value or "on")
    return fields


def send(client, path, headers=None, **typed):
    return client.post(DRAFT + path, opened(client, path) | typed, headers=headers)


def as_typed(client, path, **typed):
    return send(client, path, {"HX-Request": "true"}, **typed)
