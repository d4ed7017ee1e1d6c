"""A verifier that follows docs/audit-format.md step by step and imports nothing of Secondkey."""

import json
from base64 import b64decode
from hashlib import sha256
from zipfile import ZipFile

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def tree_hash(entries):
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    half = 1 << (len(entries) - 1).bit_length() - 1
    return sha256(b"\1" + tree_hash(entries[:half]) + tree_hash(entries[half:])).digest()


def is_signed(note, key):
    _, key_id, material = key.split("+", 2)
    assert sha256(b"secondkey\n" + b64decode(material)).hexdigest()[:8] == key_id
    text, signatures = note.split("\n\n")
    for line in signatures.splitlines():
        dash, name, blob = line.split(" ")
        if (dash, name, b64decode(blob)[:4].hex()) == ("\u2014", "secondkey", key_id):
            public = Ed25519PublicKey.from_public_bytes(b64decode(material)[1:])
            public.verify(b64decode(blob)[4:], f"{text}\n".encode())
            return True
    return False


def head_of(note):
    origin, size, root = note.split("\n")[:3]
    return {"origin": origin, "size": int(size), "root": b64decode(root)}


def climb(proof, size):
    path = [b64decode(sibling) for sibling in proof["path"]]
    root = earlier_root = b64decode(proof["leaf"])
    node, last = proof["index"], size - 1
    assert 0 <= node <= last
    while last > 0:
        if node % 2:
            sibling = path.pop(0)
            root = sha256(b"\1" + sibling + root).digest()
            earlier_root = sha256(b"\1" + sibling + earlier_root).digest()
        elif node < last:
            root = sha256(b"\1" + root + path.pop(0)).digest()
        node, last = node // 2, last // 2
    assert not path
    return root, earlier_root


def verify(bundle, key, kept=None):
    """Gives the events, or raises."""
    with ZipFile(bundle) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert len(files) == 5
    manifest = json.loads(files["manifest.json"])
    assert (manifest["format"], manifest["version"]) == ("secondkey-bundle", 1)

    # Step 1
    trusted = {key}
    for note in manifest["handovers"] * len(manifest["handovers"]):
        title, old, new = note.split("\n")[:3]
        if title == "secondkey key handover" and old in trusted:
            assert is_signed(note, old)
            assert is_signed(note, new)
            trusted.add(new)

    # Step 2
    checkpoint, signature = files["checkpoint"].decode(), files["manifest.sig"].decode()
    for note in (checkpoint, signature):
        assert any(is_signed(note, one) for one in trusted)
    stated = ["secondkey bundle manifest", sha256(files["manifest.json"]).hexdigest()]
    assert signature.split("\n")[:2] == stated
    for name in ("events.jsonl", "proofs.jsonl", "checkpoint"):
        assert manifest["files"][name] == sha256(files[name]).hexdigest()

    # Step 3
    notes = dict(enumerate([*manifest["earlier_checkpoints"], checkpoint], start=1))
    heads = {log: head_of(note) for log, note in notes.items()}
    assert all(head["origin"].split("/")[2] == str(log) for log, head in heads.items())

    # Step 4
    lines = [json.loads(line) for line in files["events.jsonl"].splitlines()]
    proofs = [json.loads(line) for line in files["proofs.jsonl"].splitlines()]
    places = [(line["log"], line["index"]) for line in lines]
    assert len(lines) == manifest["events"]
    assert places == [(proof["log"], proof["index"]) for proof in proofs] == sorted(set(places))
    if not manifest["filters"]:
        assert places == [(log, index) for log in heads for index in range(heads[log]["size"])]

    # Step 5
    for line, proof in zip(lines, proofs, strict=True):
        assert sha256(b"\0" + line["event"].encode()).digest() == b64decode(proof["leaf"])
        head = heads[line["log"]]
        assert climb(proof, head["size"])[0] == head["root"]

    # Step 6
    events = [json.loads(line["event"]) for line in lines]
    assert all(event["version"] == 1 for event in events)
    for log in list(heads)[1:]:
        first = events[places.index((log, 0))]
        assert (first["type"], first["detail"]["previous"]) == ("audit.log_started", notes[log - 1])

    # Step 7
    erased_later = set()
    for line, event in reversed(list(zip(lines, events, strict=True))):
        if line["personal"] is not None:
            digest = sha256((line["salt"] + line["personal"]).encode()).hexdigest()
            assert (len(line["salt"]), digest) == (32, event["personal_digest"])
        elif event["personal_digest"] is not None:
            assert event["personal_digest"] in erased_later
        if event["type"] == "audit.parts_erased":
            erased_later.update(event["detail"]["parts"])

    # Step 8
    if kept:
        earlier = head_of(kept)
        [log] = [log for log, head in heads.items() if head["origin"] == earlier["origin"]]
        by_place = {(p["log"], p["index"]): p for p in [*proofs, manifest["anchor"]] if p}
        roots = climb(by_place[log, earlier["size"] - 1], heads[log]["size"])
        assert roots == (heads[log]["root"], earlier["root"])
    return events
