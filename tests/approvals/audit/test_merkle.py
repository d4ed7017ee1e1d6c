import pytest

from approvals.audit.merkle import Tree, leaf_hash, range_hash, roots_from_proof, siblings
from tests.approvals.audit.stranger import tree_hash

ENTRIES = [str(number).encode() for number in range(35)]


def test_every_proof_in_every_small_tree_gives_both_roots():
    tree, stored = Tree(), []
    roots = [tree_hash(ENTRIES[:size]) for size in range(1, len(ENTRIES) + 1)]
    for entry in ENTRIES:
        stored.append(tree.append(leaf_hash(entry)))
        assert tree.root == roots[tree.size - 1]
        for index in range(tree.size):
            path = [
                range_hash(*span, lambda level, last: stored[last][level])
                for span in siblings(index, tree.size)
            ]
            found = roots_from_proof(stored[index][0], index, tree.size, path)
            assert found == (tree.root, roots[index])


@pytest.mark.parametrize(
    ("index", "path"),
    [(-1, [bytes(32)]), (2, [bytes(32)]), (0, []), (0, [bytes(32)] * 2), (0, [bytes(31)])],
)
def test_a_path_of_the_wrong_shape_is_refused(index, path):
    with pytest.raises(ValueError, match=r"outside the tree|zip|not a hash"):
        roots_from_proof(bytes(32), index, 2, path)


@pytest.mark.parametrize("leaf", [b"", bytes(31), bytes(33)])
@pytest.mark.parametrize("path", [[], [bytes(32)]])
def test_a_leaf_that_is_not_a_hash_leads_to_no_root(leaf, path):
    # In a tree of one the leaf is the root, so an empty leaf would prove an empty root.
    with pytest.raises(ValueError, match="not a hash"):
        roots_from_proof(leaf, 0, len(path) + 1, path)
