import hashlib
import json

import numpy as np
import pytest

from workbench.data.hashing import hash_arrays


@pytest.mark.parametrize("odd", ["b", None, "é", 'a", "b', "\\", "\x7f", "\n"])
def test_labels_are_hashed_as_their_json(odd):
    labels = ["a"] * 20_000 + [odd]
    expected = hashlib.sha256((json.dumps(["g", [len(labels)]]) + json.dumps(labels)).encode())
    assert hash_arrays({"g": np.array(labels, object)}) == expected.hexdigest()
