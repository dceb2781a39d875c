"""Index files of our own."""

import random

from supervisor.git.entries import Blob
from supervisor.git.indexfile import Index, record


def test_patch_upon_patch_holds_what_was_put_in():
    chance, index, expected = random.Random(0), Index("sha1"), {}
    paths = [letter * length for letter in "abc" for length in (1, 9, 30)]
    for _ in range(300):
        blob = Blob("100644", chance.randbytes(20).hex())
        patch = {path: chance.choice([blob, blob, None]) for path in chance.sample(paths, 2)}
        index = index.patched({path: new and record(path, new) for path, new in patch.items()})
        expected = {path: new for path, new in (expected | patch).items() if new}
        assert list(index.items()) == sorted(expected.items())
