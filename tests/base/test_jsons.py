import json

import pytest

from apps.base.jsons import is_deeper


@pytest.mark.parametrize(
    ("text", "depth"),
    [("[]", 1), ('[1, {"a": [2], "b": "[["}]', 3), ("[" * 3000 + "]" * 3000, 3000)],
    ids=["flat", "mixed", "deep"],
)
def test_depth_is_counted_in_lists_and_objects(text, depth):
    assert [is_deeper(json.loads(text), levels) for levels in (depth - 1, depth)] == [True, False]
