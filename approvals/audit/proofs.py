"""Inclusion proofs, from the nodes that the leaves store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from approvals.audit.bundle_files import Proof
from approvals.audit.findings import check_reach, check_root
from approvals.audit.merkle import range_hash, roots_from_proof, siblings, split, subtrees
from approvals.audit.notes import TreeHead, decode, encode
from approvals.models.events import Leaf


def proofs_of(indexes: Sequence[int], head: TreeHead) -> Iterator[Proof]:
    """One query for all of them. Neighbours share most of their paths."""
    paths = {index: list(siblings(index, head.size)) for index in indexes}
    spans = {span for path in paths.values() for span in path}
    holders = {last for span in spans for _, last in subtrees(*span)}.union(indexes)
    leaves = Leaf.objects.filter(log=head.log, index__in=holders).values_list("index", "hashes")
    nodes = {index: split(bytes(hashes)) for index, hashes in leaves}
    hashes = {}
    for span in spans:
        # A tampered log is exported all the same, so that the auditor sees where it breaks.
        with suppress(LookupError):
            hashes[span] = encode(range_hash(*span, lambda level, last: nodes[last][level]))
    for index, path in paths.items():
        known = [hashes[span] for span in path if span in hashes]
        yield Proof(
            log=head.log,
            index=index,
            leaf=encode(b"".join(nodes.get(index, [])[:1])),
            path=known if len(known) == len(path) else None,
        )


def link_to(earlier: TreeHead, head: TreeHead) -> Proof:
    """The proof of the last event that `earlier` covers. It yields both roots, so it links them."""
    return next(proofs_of([earlier.size - 1], head))


def check_extends(earlier: TreeHead, head: TreeHead) -> None:
    """Raises Broken if the log was cut or rewritten since, and ValueError if nodes are missing."""
    check_reach(earlier, {head.log: head})
    proof = link_to(earlier, head)
    path = [decode(sibling) for sibling in proof.path or []]
    root, root_then = roots_from_proof(decode(proof.leaf), proof.index, head.size, path)
    check_root(head, root)
    check_root(earlier, root_then)
