"""Deletion vectors with each kind of container, whole and without their frame."""

from harness.handmade import deletion_vector


def seeds():
    for positions in ([], [1, 70000, 2**33], range(5, 300_000), range(0, 9000, 2)):
        blob = deletion_vector(positions)
        yield blob
        yield blob[4:-4]
