"""The Merkle tree of RFC 6962. Needs no Django."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

HASH_SIZE = 32

# The hash of the complete subtree of height `level` whose last leaf is `last`.
Nodes = Callable[[int, int], bytes]


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def split(hashes: bytes) -> list[bytes]:
    return [hashes[start : start + HASH_SIZE] for start in range(0, len(hashes), HASH_SIZE)]


def fold(peaks: Sequence[bytes]) -> bytes:
    """The root over complete subtrees, given from left to right."""
    if not peaks:
        return sha256().digest()
    root = peaks[-1]
    for peak in reversed(peaks[:-1]):
        root = node_hash(peak, root)
    return root


@dataclass
class Tree:
    """All that is needed to append: the roots of the largest complete subtrees."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    @property
    def root(self) -> bytes:
        return fold(self.peaks)

    def append(self, leaf: bytes) -> list[bytes]:
        """Returns the subtrees that this leaf completes, by height, starting with itself."""
        completed = [leaf]
        while self.size >> (len(completed) - 1) & 1:
            completed.append(node_hash(self.peaks.pop(), completed[-1]))
        self.peaks.append(completed[-1])
        self.size += 1
        return completed


def siblings(index: int, size: int) -> Iterator[tuple[int, int]]:
    """The leaves (start, end) under each hash of an inclusion proof, from the leaf upwards."""
    for level in range((size - 1).bit_length()):
        start = ((index >> level) ^ 1) << level
        if start < size:
            yield start, min(start + (1 << level), size)


def subtrees(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The (level, last leaf) of the complete subtrees that make up one sibling."""
    while start < end:
        level = (end - start).bit_length() - 1
        start += 1 << level
        yield level, start - 1


def range_hash(start: int, end: int, nodes: Nodes) -> bytes:
    return fold([nodes(level, last) for level, last in subtrees(start, end)])


def roots_from_proof(
    leaf: bytes, index: int, size: int, path: Sequence[bytes]
) -> tuple[bytes, bytes]:
    """The root of the whole tree, and the root it had when this leaf was its last.

    Raises ValueError if the path cannot belong to that index.
    """
    if not 0 <= index < size:
        raise ValueError("the index lies outside the tree")
    if any(len(given) != HASH_SIZE for given in (leaf, *path)):
        raise ValueError("not a hash")
    root, on_the_left = leaf, [leaf]
    for (start, _), sibling in zip(siblings(index, size), path, strict=True):
        if start < index:
            root = node_hash(sibling, root)
            on_the_left.append(sibling)
        else:
            root = node_hash(root, sibling)
    return root, fold(on_the_left[::-1])
