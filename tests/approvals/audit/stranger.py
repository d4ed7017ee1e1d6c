from hashlib import sha256


def tree_hash(entries):
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    half = 1 << (len(entries) - 1).bit_length() - 1
    return sha256(b"\1" + tree_hash(entries[:half]) + tree_hash(entries[half:])).digest()
