"""A job's words, and the words that an API is likely to have for the same thing."""

import re
from functools import lru_cache

import snowballstemmer

_FILLER = """
    a an and are as at be by can do for from has have in is it its me my of on one or our s that
    the their them this to us was we what whether which with
"""
# People's words on the left also find those on the right.
_ALSO_FINDS = {
    "get, retrieve, fetch, read, view, show, see, check, details, look up, find out": (
        "get retrieve fetch read show"
    ),
    "list, all, see, show, browse": "list search",
    "search, find, look up, look for, query": "search find list lookup",
    "create, add, make, new, register, set up": "create add",
    "update, change, edit, modify, correct, rename, move, reschedule": "update modify edit set",
    "delete, remove, erase, discard": "delete remove disable",
    "cancel, stop, end, void, terminate, call off": "cancel void",
    "pause, suspend, freeze, on hold": "pause suspend",
    "resume, unpause, reactivate": "resume",
    "send, submit, publish": "send submit publish",
    "accept, concede, agree": "accept",
    "complete, finish, capture, finalize": "complete capture",
    "count, how many, quantity": "count quantity",
    "refund, reimburse, repay, money back, pay back": "refund",
    "dispute, chargeback": "dispute chargeback",
    "payment, charge, transaction": "payment charge transaction",
    "settle, settlement, payout": "settlement payout",
    "customer, client, buyer, shopper": "customer user",
    "employee, staff, worker, colleague": "employee member",
    "booking, appointment, reservation": "booking appointment reservation",
    "inventory, stock": "inventory stock",
}


def stems(text: str) -> frozenset[str]:
    return frozenset(map(_stem, _words(text))) - _FILLER_STEMS


def meanings(job: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    """For each word or phrase of a job, its own stems and those that it also finds."""
    said = f" {' '.join(map(_stem, _words(job)))} "
    found = {stem: (frozenset([stem]), frozenset[str]()) for stem in stems(job)}
    for phrase, others in _RELATED.items():
        if f" {phrase} " in said:
            found[phrase] = (stems(phrase) if " " in phrase else frozenset([phrase]), others)
            for part in phrase.split() if " " in phrase else ():
                found.pop(part, None)
    return list(found.values())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


@lru_cache(maxsize=32768)
def _stem(word: str) -> str:
    # A new stemmer each time, since one cannot be shared between threads.
    return str(snowballstemmer.stemmer("english").stemWord(word[:50]))


def _related() -> dict[str, frozenset[str]]:
    related: dict[str, frozenset[str]] = {}
    for phrases, others in _ALSO_FINDS.items():
        for phrase in phrases.split(", "):
            key = " ".join(map(_stem, phrase.split()))
            related[key] = related.get(key, frozenset()) | stems(others)
    return related


_FILLER_STEMS = frozenset(map(_stem, _FILLER.split()))
_RELATED = _related()
